// A graph in one case: the shape of each node, and which part of its operands any part needs.
#pragma once

#include <memory>
#include <vector>

#include <ulpfuzz/float_format.hpp>

#include "core/case/case.hpp"
#include "oracles/graph/run/region.hpp"

namespace ulpfuzz::traced {

struct Step {
  Coordinates extents = all_ones;
  Coordinates starts = {};  ///< Of a view.
  double number = 0;        ///< Of a scalar.
  FloatFormat format;       ///< Of a rounding.
  double most_terms = 1;    ///< In any sum on the way to it.
};

/// A region of a node.
struct Part {
  int node = 0;
  Region region;
};

class Schedule {
 public:
  Schedule(std::shared_ptr<const Graph> graph, const Case& test);

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] const Node& node(int number) const { return graph_->nodes[number]; }
  [[nodiscard]] const Step& operator[](int node) const { return steps_[node]; }
  [[nodiscard]] Region whole(int node) const { return {{}, steps_[node].extents}; }

  /// The terms behind a region of a fold. Those of a scan start at the start of the line.
  [[nodiscard]] Region terms_of(int fold, const Region& region) const;

  /// The parts of the operands that a pointwise node broadcasts to a region, or a fold to a region
  /// of its terms.
  [[nodiscard]] std::vector<Part> broadcast_to(int node, const Region& region) const;

  /// The parts of the operands that a region is made from. A join leaves out those outside it.
  [[nodiscard]] std::vector<Part> needs(int node, const Region& region) const;

  /// Where a region of a view or a reshape lies within the part of the operand that it needs.
  [[nodiscard]] Placement placement(int node, const Region& region, const Region& needed) const;

 private:
  [[nodiscard]] Region viewed(int node, const Region& region) const;
  [[nodiscard]] Region reshaped(int node, const Region& region) const;
  [[nodiscard]] std::vector<Part> joined(int node, const Region& region) const;

  std::shared_ptr<const Graph> graph_;
  std::vector<Step> steps_;
};

}  // namespace ulpfuzz::traced
