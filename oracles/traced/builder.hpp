// Adds nodes to a graph. Every method gives the node's number, and throws UsageError if the shapes
// do not fit in every case.
#pragma once

#include <span>

#include "oracles/traced/graph.hpp"

namespace ulpfuzz::traced {

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Node& operator[](int node) const { return graph_.nodes[node]; }

  int append(Node node);
  int constant(double value);
  int size(const Extent& extent);
  int positions(const Extent& count);

  /// `node` lacks only its extents, and its operands are not yet of one rank.
  int pointwise(Node node);
  int function(Unary function, int x);
  int add(int a, int b, int sign = 1);
  int multiply(int a, int b);
  int divide(int a, int b);

  int fold(Kind kind, Fold fold, int x, int axis);

  int arrange(int x, std::vector<int> sources);
  int with_new_axis(int x, int axis);
  int without_axis(int x, int axis);
  int slice(int x, int axis, const Extent& start, const Extent& count, std::int64_t step);
  int join(int a, int b, int axis);
  int split(int x, std::int64_t size);
  int merge(int x);

  /// Marks what depends on how each node is used.
  void finish();

 private:
  [[nodiscard]] std::vector<int> factors_of(int x) const;
  [[nodiscard]] bool is_sum(int x) const;

  Graph& graph_;
};

}  // namespace ulpfuzz::traced
