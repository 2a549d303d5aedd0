// From a row-major index to an offset under other strides.
#pragma once

#include <cstdint>

#include <ulpfuzz/shape.hpp>

#include "core/shape/box.hpp"

namespace ulpfuzz {

/// This is plain data, so it can be a kernel's argument. Adjacent axes are merged where possible.
struct IndexMap {
  int rank = 1;
  std::int64_t extents[max_rank] = {1};
  std::int64_t strides[max_rank] = {1};

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t operator()(std::int64_t index) const {
    std::int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      offset += index % extents[axis] * strides[axis];
      index /= extents[axis];
    }
    return offset + index * strides[0];
  }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE bool is_identity() const {
    return rank == 1 && strides[0] == 1;
  }
};

IndexMap index_map(const Shape& shape, const Shape& strides);

/// From an index in `common` to the index of the element of `shape` that broadcasts to it.
IndexMap broadcast_map(const Shape& common, const Shape& shape);

/// Maps a whole box, without a division for each element.
void map_indices(const IndexMap& map, const Box& box, std::int64_t* offsets);

}  // namespace ulpfuzz
