// Shapes, and arithmetic on sizes that refuses to overflow.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ulpfuzz {

using Shape = std::vector<std::int64_t>;

inline constexpr int max_rank = 8;

/// No size, stride or span may pass this. It keeps every index exact in a double.
inline constexpr std::int64_t max_size = std::int64_t{1} << 48;

/// The product of two sizes. Throws UsageError past `max_size`.
std::int64_t checked_product(std::int64_t a, std::int64_t b);
/// The sum of two sizes. Throws UsageError past `max_size`.
std::int64_t checked_sum(std::int64_t a, std::int64_t b);

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

std::int64_t element_count(const Shape& shape);

/// Row-major strides, in elements.
Shape contiguous_strides(const Shape& shape);

/// NumPy's rule. Throws UsageError where the shapes do not broadcast.
Shape broadcast(const Shape& a, const Shape& b);

/// The coordinates of the element at a row-major index.
Shape coordinates_of(const Shape& shape, std::int64_t index);

/// `64x128`, or `scalar` for rank 0.
std::string to_string(const Shape& shape);

}  // namespace ulpfuzz
