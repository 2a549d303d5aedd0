// How an op along an axis is cut into tasks and tiles.
#pragma once

#include <cstdint>

#include "core/case/case.hpp"
#include "core/shape/index_map.hpp"
#include "oracles/evaluate/folds.hpp"

namespace ulpfuzz {

/// What is done with the `LineState` of each line.
enum class LineKind {
  reduction,      ///< `absorb` the whole line, then `finish`.
  normalisation,  ///< `absorb` the whole line, then `emit` each tile.
  scan,           ///< `emit` each tile in order, which absorbs it too.
  reverse_scan,   ///< The same from the end of the line. The state walks each tile backwards.
};

/// Some lines, and some steps along them.
struct Block {
  Range outers;
  Range steps;
  Range columns;

  [[nodiscard]] TileShape shape() const {
    return {static_cast<int>(outers.count), static_cast<int>(steps.count),
            static_cast<int>(columns.count)};
  }
};

/// Terms as `outer` x `length` x `inner`, with lines along the middle axis.
struct LineGeometry {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  IndexMap order =
      {};  ///< To the first input's indices. It matters for axes that are not adjacent.
  bool has_own_terms = false;  ///< They are no elements of the first input; the op works them out.
  bool may_sample = false;
};

/// The first input's lines along the case's axes.
LineGeometry lines_along_axes(const Case& test);

/// A task takes a slab of lines or, if there are few and they are long, a segment of one. It works
/// through a group of lines at a time, and through a group by tiles. The plan depends on the case
/// alone, so results do not depend on the number of cores.
class LinePlan {
 public:
  LinePlan(const LineGeometry& geometry, LineKind kind);

  [[nodiscard]] std::int64_t length() const { return length_; }
  [[nodiscard]] std::int64_t slabs() const { return slabs_; }
  [[nodiscard]] std::int64_t segments() const { return segments_; }
  [[nodiscard]] std::int64_t tile_steps() const { return tile_steps_; }
  [[nodiscard]] std::int64_t window_steps() const { return window_steps_; }

  [[nodiscard]] Block slab(std::int64_t slab, std::int64_t segment) const;
  [[nodiscard]] std::int64_t groups(const Block& slab) const;
  [[nodiscard]] Block group(const Block& slab, std::int64_t group) const;

  /// The whole line with this number.
  [[nodiscard]] Block line(std::int64_t line) const;
  /// The one element with this index.
  [[nodiscard]] Block element(std::int64_t index) const;

  [[nodiscard]] Box elements_of(const Block& block) const;
  [[nodiscard]] Range lines_of(const Block& block) const;

 private:
  std::int64_t outer_ = 1;
  std::int64_t length_ = 1;
  std::int64_t inner_ = 1;

  std::int64_t group_outers_ = 1;
  std::int64_t group_columns_ = 1;
  std::int64_t tile_steps_ = 1;
  std::int64_t slab_outers_ = 1;
  std::int64_t slab_columns_ = 1;
  std::int64_t window_steps_ = 1;
  std::int64_t segment_steps_ = 1;
  std::int64_t slabs_ = 0;
  std::int64_t segments_ = 1;
};

/// Part number `part` of a range that is cut into pieces of `size`.
inline Range part_of(const Range& range, std::int64_t size, std::int64_t part) {
  return {range.first + part * size, std::min(size, range.count - part * size)};
}

}  // namespace ulpfuzz
