// Adds nodes to a graph. Every method returns the node's number, and throws UsageError if the
// shapes do not fit in every case.
#pragma once

#include <span>

#include "oracles/graph/graph.hpp"

namespace ulpfuzz::traced {

/// 0 to `rank` - 1.
std::vector<int> axes_up_to(int rank);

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
  int where(int condition, int a, int b);

  int reduce(Fold fold, int x, unsigned axes);
  int contract(int a, int b, unsigned axes);
  int scan(Fold fold, int x, int axis);

  /// Rounds or casts to a dtype or a coding, as a kernel must.
  int convert(int x, const std::string& dtype_of);

  // Lookups. In a gather and a scatter, the operands have one rank and broadcast in other axes.
  int gather(int x, int indices, int axis);
  int scatter(int x, int indices, int axis, const Extent& length);
  /// `node` is a sort or an argsort that lacks only its operand and its extents.
  int sort(Node node, int x, const Extent& count);

  /// The values in the bytes of a coding, and the reverse.
  int unpack(int bytes, Coding coding);
  int pack(int x, Coding coding);

  /// For each new axis, `sources` has the operand's, or -1 for a new one of extent 1.
  int arrange(int x, const std::vector<int>& sources);
  int with_new_axis(int x, int axis);
  int without_axis(int x, int axis);
  int slice(int x, int axis, const Extent& start, const Extent& count, std::int64_t step);
  int view(int x, std::vector<Extent> extents, std::vector<Extent> starts,
           std::vector<Stride> strides);
  int reshape(int x, std::vector<Extent> extents);
  int join(const std::vector<int>& parts, int axis);
  int split(int x, std::int64_t size);
  int merge(int x);

  /// `x` before it is rounded to a dtype, since the budget's `ulps` cover an output's own rounding.
  int before_rounding(int x, const std::string& dtype_of);

  /// Marks what depends on how each node is used.
  void finish();

 private:
  /// Brings the operands to one rank, and sets the node's extents.
  void broadcast(Node& node);
  [[nodiscard]] std::vector<int> factors_of(int x) const;
  [[nodiscard]] bool is_reduced_sum(int x) const;
  int sum_of_sums(Fold fold, int x, unsigned axes);
  int lookup(Node node, const Extent& length);
  /// A view of the start of a sort becomes a shorter sort.
  int append_view(Node view);
  void mark_exact_steps();

  Graph& graph_;
};

}  // namespace ulpfuzz::traced
