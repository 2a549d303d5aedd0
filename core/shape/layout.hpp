// Where an operand's elements lie in memory.
#pragma once

#include <cstdint>

#include <ulpfuzz/shape.hpp>

namespace ulpfuzz {

/// A recipe for strides, so that it still makes sense when a shape shrinks. Each list is either
/// empty, for row-major storage, or has one entry an axis.
struct Layout {
  Shape order;              ///< The axes from outermost to innermost in memory.
  Shape step;               ///< As in a slice: 2 skips, -1 reverses, 0 repeats one element.
  Shape pad;                ///< Unused positions after the end of each axis.
  std::int64_t offset = 0;  ///< Elements between an aligned address and the lowest one used.

  bool operator==(const Layout&) const = default;
};

/// A layout applied to a shape. All counts are in elements.
struct Storage {
  Shape strides;
  std::int64_t span = 0;    ///< From the lowest element to the highest, both included.
  std::int64_t origin = 0;  ///< From the lowest element to the one at index 0.
};

Storage storage_of(const Shape& shape, const Layout& layout);

/// Empties the lists that say nothing, so that equal layouts compare and print alike.
Layout simplified(Layout layout);

inline bool is_strided(const Layout& layout) {
  return !layout.order.empty() || !layout.step.empty() || !layout.pad.empty();
}

}  // namespace ulpfuzz
