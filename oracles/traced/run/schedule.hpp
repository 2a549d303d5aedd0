// One output of a traced formula in one case: the shape of each step, and what it costs.
#pragma once

#include <vector>

#include "core/case/case.hpp"
#include "oracles/traced/graph.hpp"
#include "oracles/traced/run/region.hpp"

namespace ulpfuzz::traced {

struct Step {
  bool is_needed = false;
  Coordinates extents = all_ones;
  std::int64_t start = 0;      ///< Of a slice.
  double number = 0;           ///< Of a scalar.
  std::optional<Dtype> dtype;  ///< Of a rounding. None for the output's own, which is judged.
  double most_terms = 1;       ///< In any sum on the way to it.
  unsigned line_axes = 0;      ///< A bit for each axis along which a fold's work is shared.
};

class Schedule {
 public:
  Schedule(const Graph& graph, const Case& test, int output);

  const Graph& graph;
  const int result;  ///< The output's node.
  const Dtype dtype;

  [[nodiscard]] const Step& operator[](int node) const { return steps_[node]; }

  /// The part of an operand that a part of a node is made from. It is empty for the side of a join
  /// that lies outside.
  [[nodiscard]] Region needs(int node, int operand, const Region& region) const;

  /// The most elements of any step that one element of a node is made from.
  [[nodiscard]] double terms_behind(int node) const;

  /// The elements of the largest step on the way to a node.
  [[nodiscard]] double effort(int node) const;

  /// The output's `effort`. Where a step outgrows the operands, each fold may go over it again.
  [[nodiscard]] double cost() const;

  /// The longest of a node's `line_axes`, or -1.
  [[nodiscard]] int line_axis(int node) const;

 private:
  void mark_lines(int number);

  std::vector<Step> steps_;
};

}  // namespace ulpfuzz::traced
