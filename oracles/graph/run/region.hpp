// Rectangular parts of an array, and how an array is cut into them.
#pragma once

#include <array>
#include <optional>

#include "core/shape/box.hpp"
#include "oracles/graph/graph.hpp"

namespace ulpfuzz::traced {

/// Axes past an array's rank have an extent of 1.
using Coordinates = std::array<std::int64_t, most_axes>;

inline constexpr Coordinates all_ones = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

/// The product of the counts from `first` up to, but without, `end`.
std::int64_t volume(const Coordinates& counts, int first = 0, int end = most_axes);

struct Region {
  Coordinates first = {};
  Coordinates count = all_ones;

  bool operator==(const Region&) const = default;

  [[nodiscard]] std::int64_t size() const { return volume(count); }
  /// In floating point, since the terms of a contraction may pass any integer.
  [[nodiscard]] double weight() const;

  [[nodiscard]] Region along(int axis, std::int64_t start, std::int64_t length) const {
    Region changed = *this;
    changed.first[axis] = start;
    changed.count[axis] = length;
    return changed;
  }

  /// This, with `other`'s place and length along each of `axes`, which has a bit for each.
  [[nodiscard]] Region along(unsigned axes, const Region& other) const;

  [[nodiscard]] bool contains(const Region& other) const;
  /// The least region that contains both.
  [[nodiscard]] Region hull(const Region& other) const;
};

Region element_at(const Coordinates& extents, std::int64_t index);

/// Where each element of a region lies in a row-major array.
struct Placement {
  std::int64_t offset = 0;
  Coordinates count = all_ones;
  Coordinates strides = {};

  /// Of `part`, in an array that holds `whole`. Where that has one element, all of `part` get it.
  static Placement of(const Region& part, const Region& whole);

  /// The same elements in the same order, with as few axes as can be. Those come last.
  [[nodiscard]] Placement merged() const;

  /// The same elements, with the axes of each group after those of the groups before it. A group
  /// has a bit for each of its axes, and the groups have all axes that are longer than 1.
  [[nodiscard]] Placement ordered(std::initializer_list<unsigned> groups) const;

  [[nodiscard]] std::optional<Box> box() const;
};

/// Calls `visit(place in the region, place in the array, stride there, count)` for each run of a
/// placement that is merged.
template <class Visit>
void for_each_run(const Placement& merged, Visit visit) {
  constexpr int last = most_axes - 1;
  const auto length = static_cast<int>(merged.count[last]);
  Coordinates at = {};
  std::int64_t offset = merged.offset;
  for (std::int64_t place = 0, end = volume(merged.count); place < end; place += length) {
    visit(place, offset, merged.strides[last], length);
    int axis = last - 1;
    for (; axis > 0 && ++at[axis] == merged.count[axis]; --axis) {
      offset -= (merged.count[axis] - 1) * merged.strides[axis];
      at[axis] = 0;
    }
    offset += merged.strides[axis];
  }
}

/// Cuts a region into parts of one shape, in row-major order.
class Grid {
 public:
  Grid(const Region& whole, const Coordinates& shape);

  /// Cuts `part` into parts of at most `elements` that are each a `Box` of `whole`.
  static Grid of_boxes(const Region& part, const Region& whole, std::int64_t elements);

  [[nodiscard]] std::int64_t size() const { return volume(parts_); }
  [[nodiscard]] Region operator[](std::int64_t number) const;
  [[nodiscard]] std::int64_t number_of(const Coordinates& position) const;

 private:
  Region whole_;
  Coordinates shape_;
  Coordinates parts_ = all_ones;
};

}  // namespace ulpfuzz::traced
