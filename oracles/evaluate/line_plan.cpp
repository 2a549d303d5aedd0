#include "oracles/evaluate/line_plan.hpp"

#include <algorithm>

#include "oracles/evaluate/reader.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t tile_elements = 1024;
constexpr std::int64_t largest_whole_tile = 8192;
/// Sums within a tile are not compensated, so no chain of additions there may be longer.
constexpr std::int64_t longest_chain = 1024;
constexpr std::int64_t usual_columns = 64;
constexpr std::int64_t enough_slabs = 64;
constexpr std::int64_t segments_wanted = 256;

}  // namespace

LinePlan::LinePlan(const LineGeometry& geometry, LineKind kind)
    : outer_(geometry.outer), length_(geometry.length), inner_(geometry.inner) {
  if (outer_ * inner_ == 0) {
    return;
  }
  const std::int64_t length = std::max<std::int64_t>(length_, 1);
  const std::int64_t plane = length * inner_;
  const std::int64_t window = task_elements(outer_ * plane);

  // A scan that is split goes over its input twice, so it makes do with fewer, narrower slabs.
  const bool scans = kind == LineKind::scan || kind == LineKind::reverse_scan;
  const std::int64_t enough = scans ? enough_slabs / 2 : enough_slabs;
  const std::int64_t across = outer_ * inner_ / enough;
  const bool narrows = scans && across < usual_columns && across >= usual_columns / 2;
  const std::int64_t columns =
      std::max(narrows ? usual_columns / 2 : usual_columns, tile_elements / length);
  group_columns_ = inner_ < 2 * columns ? inner_ : columns;
  // A normalisation goes over each line twice, which is cheaper if a tile holds all of it.
  const bool whole = kind == LineKind::normalisation &&
                     length * group_columns_ <= largest_whole_tile &&
                     (inner_ == 1 || length <= longest_chain);
  const std::int64_t steps = std::max<std::int64_t>(tile_elements / group_columns_, 16);
  tile_steps_ = whole ? length : std::min(length, steps);
  group_outers_ = std::max<std::int64_t>(tile_elements / plane, 1);

  slab_outers_ = std::max<std::int64_t>(window / plane, 1);
  const std::int64_t groups = std::max<std::int64_t>(window / length / group_columns_, 1);
  slab_columns_ = plane <= window ? inner_ : std::min(inner_, groups * group_columns_);
  window_steps_ = std::min(length, window / slab_columns_);
  slabs_ = divide_up(outer_, slab_outers_) * divide_up(inner_, slab_columns_);

  const std::int64_t windows = divide_up(length, window_steps_);
  const std::int64_t segments = slabs_ >= enough ? 1 : divide_up(segments_wanted, slabs_);
  segment_steps_ = divide_up(windows, segments) * window_steps_;
  segments_ = divide_up(length, segment_steps_);
}

LineGeometry lines_along_axes(const Case& test) {
  const Shape& shape = test.inputs.front().shape;
  const Shape strides = contiguous_strides(shape);
  const bool adjacent = test.axes.back() - test.axes.front() + 1 == std::ssize(test.axes);
  LineGeometry lines;
  Shape extents;
  Shape steps;
  for (const bool along : {false, true}) {
    for (int axis = 0; axis < rank_of(shape); ++axis) {
      if (std::ranges::binary_search(test.axes, axis) == along) {
        const bool inner = adjacent && axis > test.axes.back();
        (along ? lines.length : (inner ? lines.inner : lines.outer)) *= shape[axis];
        extents.push_back(shape[axis]);
        steps.push_back(strides[axis]);
      }
    }
  }
  if (!adjacent) {
    lines.order = index_map(extents, steps);
  }
  return lines;
}

Block LinePlan::slab(std::int64_t slab, std::int64_t segment) const {
  const std::int64_t across = divide_up(inner_, slab_columns_);
  return {part_of({0, outer_}, slab_outers_, slab / across),
          part_of({0, length_}, segment_steps_, segment),
          part_of({0, inner_}, slab_columns_, slab % across)};
}

std::int64_t LinePlan::groups(const Block& slab) const {
  return divide_up(slab.outers.count, group_outers_) *
         divide_up(slab.columns.count, group_columns_);
}

Block LinePlan::group(const Block& slab, std::int64_t group) const {
  const std::int64_t across = divide_up(slab.columns.count, group_columns_);
  return {part_of(slab.outers, group_outers_, group / across), slab.steps,
          part_of(slab.columns, group_columns_, group % across)};
}

Block LinePlan::line(std::int64_t line) const {
  return {{line / inner_, 1}, {0, length_}, {line % inner_, 1}};
}

Block LinePlan::element(std::int64_t index) const {
  return {{index / inner_ / length_, 1}, {index / inner_ % length_, 1}, {index % inner_, 1}};
}

// A block of several outers has all their steps and columns, so it is one run.
Box LinePlan::elements_of(const Block& block) const {
  const std::int64_t first =
      (block.outers.first * length_ + block.steps.first) * inner_ + block.columns.first;
  if (block.columns.count == inner_) {
    return {first, block.outers.count * block.steps.count * inner_};
  }
  return {first, block.columns.count, block.steps.count, inner_};
}

Range LinePlan::lines_of(const Block& block) const {
  return {block.outers.first * inner_ + block.columns.first,
          block.outers.count * block.columns.count};
}

}  // namespace ulpfuzz
