// Evaluates any part of any step of a traced formula, a tile at a time.
#pragma once

#include <deque>
#include <map>

#include "oracles/evaluate/reader.hpp"
#include "oracles/traced/run/line.hpp"

namespace ulpfuzz::traced {

/// The blocks of a usual formula then fit in the second-level cache.
inline constexpr std::int64_t tile_elements = 2048;
/// Across a line, so that inputs are read in runs.
inline constexpr std::int64_t tile_columns = 32;

/// What all threads share.
template <class Real>
class Setting {
 public:
  Setting(const Schedule& steps, const Problem& posed);

  /// Works out on all cores the folds that are too long for each task to repeat.
  void fold_long_lines();

  /// The lines of a fold after every `interval` steps. A reduction keeps only the last.
  struct Checkpoints {
    std::int64_t interval = 0;
    std::vector<Line<Real>> lines;
  };

  const Schedule& schedule;
  const Problem& problem;
  Reader<Real> reader;
  Precision precision;
  std::map<int, Checkpoints> checkpoints;

 private:
  void fold_lines(int node, double terms_a_step);
};

/// For one thread. It remembers the last few blocks of each step, so a step that is used twice, or
/// by the next tile, is worked out once.
template <class Real>
class Evaluator {
 public:
  explicit Evaluator(const Setting<Real>& setting);

  /// The region is not empty.
  SharedBlock<Real> block(int node, const Region& region);

  /// Adds a region of a fold's operand to its lines, which lie in row-major order.
  void absorb(int node, const Region& terms, Line<Real>* lines);

 private:
  struct Memory {
    std::deque<std::pair<Region, SharedBlock<Real>>> blocks;
    Region next;  ///< Where the lines of a scan stand.
    std::vector<Line<Real>> lines;
  };

  SharedBlock<Real> evaluate(int node, const Region& region);
  Block<Real> leaf(int node, const Region& region) const;
  SharedBlock<Real> pointwise(int node, const Region& region);
  SharedBlock<Real> moved(int node, const Region& region);
  Block<Real> joined(int node, const Region& region);
  Block<Real> reduced(int node, const Region& region);
  Block<Real> scanned(int node, const Region& region);
  std::vector<Line<Real>> lines_before(int node, const Region& lines, std::int64_t position);

  const Setting<Real>& setting_;
  const Schedule& schedule_;
  std::vector<Memory> memory_;
};

}  // namespace ulpfuzz::traced
