#include "core/shape/index_map.hpp"

#include <algorithm>
#include <array>

#include "core/util/vector_loop.hpp"

namespace ulpfuzz {
namespace {

/// Counts through a range like an odometer, a run of the last axis at a time.
ULPFUZZ_VECTOR_CLONES void map_range(const IndexMap& map, Range range, std::int64_t* offsets) {
  const int last = map.rank - 1;
  const std::int64_t stride = map.strides[last];
  std::array<std::int64_t, max_rank> at = {};
  std::int64_t offset = map(range.first);
  for (int axis = last; axis > 0; --axis) {
    at[axis] = range.first % map.extents[axis];
    range.first /= map.extents[axis];
  }
  while (range.count > 0) {
    const std::int64_t run =
        last == 0 ? range.count : std::min(range.count, map.extents[last] - at[last]);
    for (std::int64_t i = 0; i < run; ++i) {
      offsets[i] = offset + i * stride;
    }
    offsets += run;
    range.count -= run;
    offset += run * stride;
    at[last] += run;
    for (int axis = last; axis > 0 && at[axis] == map.extents[axis]; --axis) {
      offset += map.strides[axis - 1] - at[axis] * map.strides[axis];
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
}

}  // namespace

IndexMap index_map(const Shape& shape, const Shape& strides) {
  IndexMap map;
  int rank = 0;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] <= 1) {
      continue;
    }
    const bool merges = rank > 0 && map.strides[rank - 1] == strides[axis] * shape[axis];
    rank += merges ? 0 : 1;
    map.extents[rank - 1] = shape[axis] * (merges ? map.extents[rank - 1] : 1);
    map.strides[rank - 1] = strides[axis];
  }
  map.rank = std::max(rank, 1);
  return map;
}

IndexMap broadcast_map(const Shape& common, const Shape& shape) {
  Shape strides = contiguous_strides(shape);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  strides.insert(strides.begin(), common.size() - shape.size(), 0);
  return index_map(common, strides);
}

void map_indices(const IndexMap& map, const Box& box, std::int64_t* offsets) {
  for (std::int64_t run = 0; run < box.runs; ++run) {
    map_range(map, {box.first + run * box.pitch, box.length}, offsets + run * box.length);
  }
}

}  // namespace ulpfuzz
