#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/shape.hpp>

#include "core/util/errors.hpp"

namespace ulpfuzz {
namespace {

std::int64_t within_limit(bool overflowed, std::int64_t size) {
  if (overflowed || size > max_size || size < -max_size) {
    throw UsageError("a size passes 2^48 elements, which no machine holds; use a smaller shape");
  }
  return size;
}

}  // namespace

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  const bool overflowed = __builtin_mul_overflow(a, b, &product);
  return within_limit(overflowed, product);
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  const bool overflowed = __builtin_add_overflow(a, b, &sum);
  return within_limit(overflowed, sum);
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    count = checked_product(count, extent);
  }
  return count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = checked_product(stride, std::max<std::int64_t>(shape[axis], 1));
  }
  return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const std::size_t lead = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[lead + axis];
    if (extent == 1) {
      extent = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != extent) {
      throw UsageError(fmt::format(
          "the shapes {} and {} do not broadcast; from the right, extents must be equal or 1",
          to_string(a), to_string(b)));
    }
  }
  return result;
}

Shape coordinates_of(const Shape& shape, std::int64_t index) {
  Shape coordinates(shape.size());
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

std::string to_string(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

}  // namespace ulpfuzz
