// A traced formula, lowered to the few kinds of step that are evaluated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "oracles/traced/extent.hpp"

namespace ulpfuzz::traced {

/// The operands of the kinds from `function` to `round` have the node's rank, and broadcast.
enum class Kind {
  input,
  constant,
  attribute,
  size,
  positions,  ///< 0, 1, 2 and so on.

  function,
  add,      ///< The first operand plus `number`, which is 1 or -1, times the second.
  product,  ///< Of two operands, up to `most_factors`.
  power,
  maximum,
  less,
  less_equal,
  equal,
  where,
  round,

  reduce,  ///< Its axis stays, with an extent of 1.
  scan,

  arrange,  ///< Axes are moved, and some of extent 1 added or dropped.
  slice,
  join,
  split,  ///< The last axis becomes two.
  merge,  ///< The last two axes become one.
};

inline constexpr std::size_t most_factors = 6;

constexpr bool is_pointwise(Kind kind) { return kind >= Kind::function && kind <= Kind::round; }
constexpr bool is_fold(Kind kind) { return kind == Kind::reduce || kind == Kind::scan; }

enum class Unary {
  negative,
  abs,
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  normal_cdf,
};

constexpr std::array<std::string_view, 15> names_of(Unary /*tag*/) {
  return {"negative", "abs", "reciprocal", "sqrt", "rsqrt", "exp",     "expm1",     "log",
          "log1p",    "sin", "cos",        "tanh", "erf",   "sigmoid", "normal_cdf"};
}

enum class Fold {
  sum,
  sum_for_mean,  ///< A running mean rounds at every term, so zeros count too.
  maximum,
};

struct Node {
  Kind kind = Kind::constant;
  std::vector<int> operands = {};  ///< Earlier nodes.
  std::vector<Extent> extents = {};
  double number = 0;
  int index = 0;  ///< Of the input or the attribute; or the axis of a fold, a slice or a join.
  Unary function = Unary::negative;
  Fold fold = Fold::sum;
  std::string dtype_of = {};        ///< Of a rounding, as in `OperandSignature`.
  std::vector<int> sources = {};    ///< For each arranged axis, the operand's; -1 for a new one.
  Extent start = {};                ///< Of a slice,
  std::int64_t step = 1;            ///< and its step.
  std::optional<Extent> size = {};  ///< The value of a scalar that follows from the shapes alone.

  bool is_whole = false;       ///< An index, a size or a truth value: kernels hold it exactly.
  bool may_regroup = false;    ///< An addition within a longer sum, which may be done in any order.
  bool may_be_exact = false;   ///< It has no error where nothing needs rounding.
  bool only_divides = false;   ///< One over a whole number, whose rounding counts in the product.
  bool continues_sum = false;  ///< A sum of sums, which a kernel may take as one.
  bool follows_rounding =
      false;          ///< Its error may be a jump, which is there in full or not at all.
  int roundings = 0;  ///< On the longest way to it, sums aside.

  [[nodiscard]] int rank() const { return static_cast<int>(extents.size()); }
};

struct Declared {
  std::string name;
  int node = 0;
  std::string dtype_of;
  Content content = Content::real;
  std::string place;  ///< `file:line`
};

struct Graph {
  std::string name;
  std::string about;
  std::string place;
  std::vector<std::string> dimensions;
  std::vector<Node> nodes;
  std::vector<Declared> inputs;
  std::vector<Declared> outputs;
  std::vector<AttributeSignature> attributes;

  /// `2*half + 1`
  [[nodiscard]] std::string spell(const Extent& extent) const;
  /// `[..., n]`
  [[nodiscard]] std::string spell(const std::vector<Extent>& extents) const;
};

/// Throws UsageError, with the place in the formula's source and the reason.
Graph read_graph(std::string_view text);

/// Throws UsageError, with the place, if cases cannot have such operands.
Signature signature_of(const Graph& graph);

}  // namespace ulpfuzz::traced
