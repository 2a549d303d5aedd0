// Rectangular parts of an array, and how an array is cut into them.
#pragma once

#include <array>
#include <optional>

#include "core/shape/box.hpp"
#include "core/shape/index_map.hpp"

namespace ulpfuzz::traced {

/// Axes past an array's rank have an extent of 1.
using Coordinates = std::array<std::int64_t, max_rank>;

inline constexpr Coordinates all_ones = {1, 1, 1, 1, 1, 1, 1, 1};

/// The product of the counts from `first` up to, but without, `end`.
std::int64_t volume(const Coordinates& counts, int first = 0, int end = max_rank);

struct Region {
  Coordinates first = {};
  Coordinates count = all_ones;

  bool operator==(const Region&) const = default;

  [[nodiscard]] std::int64_t size() const { return volume(count); }
  [[nodiscard]] Region along(int axis, std::int64_t start, std::int64_t length) const {
    Region changed = *this;
    changed.first[axis] = start;
    changed.count[axis] = length;
    return changed;
  }
};

Region element_at(const Coordinates& extents, std::int64_t index);

/// Where each element of a region lies in a row-major array.
struct Placement {
  std::int64_t offset = 0;
  Coordinates count = all_ones;
  Coordinates strides = {};

  /// Of `part`, in an array that holds `whole`. Where that has one element, all of `part` get it.
  static Placement of(const Region& part, const Region& whole);

  [[nodiscard]] IndexMap map() const;
  [[nodiscard]] std::optional<Box> box() const;
};

/// Cuts a region into parts of about `elements`, each of which is a `Box` of it.
class Grid {
 public:
  /// Parts hold as much of the axis `line` as they can with `columns` across it, and follow each
  /// other along it. -1 names no axis.
  Grid(const Region& whole, std::int64_t elements, int line, std::int64_t columns);

  [[nodiscard]] std::int64_t size() const { return volume(parts_); }
  [[nodiscard]] Region operator[](std::int64_t number) const;
  [[nodiscard]] std::int64_t number_of(const Coordinates& position) const;

 private:
  Region whole_;
  Coordinates count_ = all_ones;
  Coordinates parts_ = all_ones;
  std::array<int, max_rank> fastest_first_ = {7, 6, 5, 4, 3, 2, 1, 0};
};

}  // namespace ulpfuzz::traced
