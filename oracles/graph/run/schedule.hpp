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
  Coordinates starts = {};   ///< Of a view.
  double number = 0;         ///< Of a scalar.
  FloatFormat format;        ///< Of a conversion to or from floats.
  Dtype dtype = Dtype::i64;  ///< Of a `wrap`.
  int input = -1;            ///< Of a gather that reads an input's elements itself.
  double most_terms = 1;     ///< In any sum on the way to it.
};

/// A region of a node.
struct Part {
  int node = 0;
  Region region;
};

class Schedule {
 public:
  /// With `has_outputs`, a kernel has run, and the results follow its choices.
  Schedule(std::shared_ptr<const Graph> graph, const Case& test, bool has_outputs = false);

  /// The node of an output.
  [[nodiscard]] int result(int output) const {
    return follows_ ? graph_->outputs[output].following : graph_->outputs[output].node;
  }

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] const Node& node(int number) const { return graph_->nodes[number]; }
  [[nodiscard]] const Step& operator[](int node) const { return steps_[node]; }
  [[nodiscard]] Region whole(int node) const { return {{}, steps_[node].extents}; }

  /// The terms behind a region of a fold. Those of a scan start at the start of the line.
  /// Those of a lookup are the whole lines of its operands.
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
  bool follows_;
};

}  // namespace ulpfuzz::traced
