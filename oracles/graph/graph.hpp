// The graph that every op of a user's is lowered to.
//
// A formula is traced once, and its extents are symbols. A PyTorch reference is traced again for
// each shape, and its extents are numbers. Both arrive as text, which read.cpp turns into nodes
// through the Builder. Steps such as softmax are made of several nodes, in compose.cpp.
//
// There are five classes of node: leaves, pointwise nodes, folds, lookups and moves. run/ evaluates
// them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "oracles/graph/extent.hpp"

namespace ulpfuzz::traced {

/// A convolution in three dimensions has more axes than any operand.
inline constexpr int most_axes = 12;

enum class Kind {
  input,
  constant,
  attribute,
  size,
  positions,  ///< 0, 1, 2 and so on.
  table,      ///< The numbers in `Node::table`.
  stored,     ///< What the kernel wrote to the output `index`, in row-major order. See choices.hpp.
  random,     ///< A kernel draws each element, evenly from 0 to 1.

  // Pointwise. Their operands have the node's rank, and broadcast.
  function,
  add,      ///< The first operand plus `number`, which is 1 or -1, times the second.
  product,  ///< Of two operands, up to `most_factors`.
  power,
  maximum,
  less,
  less_equal,
  equal,
  where,
  bits,    ///< Of two whole numbers, by the `BitOperation` in `Node::index`.
  wrap,    ///< A whole number in an integer dtype. An integer wraps, and a float has to fit.
  encode,  ///< The bits of a value of the dtype.
  decode,  ///< The value of such bits.
  accept,  ///< The second operand if a kernel may hold that for the first, and else the first.
  round,   ///< A kernel must round to the dtype here.
  narrow,  ///< A kernel may round to the dtype here, and need not.

  // Folds, over `Node::axes`. Except in a scan, those axes stay with an extent of 1.
  reduce,
  contract,  ///< A sum of the products of two operands, which broadcast.
  scan,

  // Lookups, along the axis `index`. Which elements they take depends on values.
  gather,   ///< The second operand, at the positions that the first names.
  scatter,  ///< At each position, the sum of the second operand wherever the first names it.
  sort,     ///< The first few in order: falling if `number` is 1, and rising if it is -1.
  /// Their positions. A second operand is an answer, which it gives if that is right. With a third,
  /// the answer has that operand's labels in place of positions; see trails.hpp.
  argsort,

  // Moves.
  view,  ///< Each coordinate of the operand is a start plus multiples of the node's coordinates.
  reshape,
  join,  ///< Its operands follow each other along the axis `index`.
};

inline constexpr std::size_t most_factors = 6;

constexpr bool is_pointwise(Kind kind) { return kind >= Kind::function && kind <= Kind::narrow; }
constexpr bool is_fold(Kind kind) { return kind >= Kind::reduce && kind <= Kind::scan; }
constexpr bool is_lookup(Kind kind) { return kind >= Kind::gather && kind <= Kind::argsort; }
constexpr bool is_move(Kind kind) { return kind >= Kind::view; }

enum class Unary {
  negative,
  abs,
  shift,    ///< The operand, for a use in which its error cancels, as the maximum in a softmax.
  unknown,  ///< The operand. Where it may not be 0, a kernel may hold anything instead.
  assumed,  ///< The operand, with no error whatever it had.
  floor,
  rint,
  trunc,
  logb,  ///< The exponent of the power of two at or below its magnitude.
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  expm1,
  exp2,
  log2,
  log,
  log1p,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  normal_cdf,
};

constexpr std::array<std::string_view, 24> names_of(Unary /*tag*/) {
  return {"negative", "abs",   "shift", "unknown",    "assumed", "floor",
          "rint",     "trunc", "logb",  "reciprocal", "sqrt",    "rsqrt",
          "exp",      "expm1", "exp2",  "log2",       "log",     "log1p",
          "sin",      "cos",   "tanh",  "erf",        "sigmoid", "normal_cdf"};
}

constexpr bool gives_whole(Unary function) {
  return function >= Unary::floor && function <= Unary::logb;
}
constexpr bool is_exact(Unary function) { return function < Unary::reciprocal; }

enum class BitOperation { bitwise_and, bitwise_or, bitwise_xor, right_shift, whole_quotient };

constexpr std::array<std::string_view, 5> names_of(BitOperation /*tag*/) {
  return {"bitwise_and", "bitwise_or", "bitwise_xor", "right_shift", "whole_quotient"};
}

enum class Fold {
  sum,
  sum_for_mean,  ///< A running mean rounds at every term, so zeros count too.
  maximum,
  argmax,  ///< The row-major position among the folded axes.
};

constexpr bool is_sum(Fold fold) { return fold == Fold::sum || fold == Fold::sum_for_mean; }

/// What a sort asks of the order of its answer.
enum class Order {
  sorted,  ///< Equal values may come in any order.
  stable,  ///< They keep their order.
  any,     ///< Only the right ones have to be taken.
};

constexpr std::array<std::string_view, 3> names_of(Order /*tag*/) {
  return {"sorted", "stable", "any"};
}

/// Kernels compute with integers and truth values exactly.
enum class Type { real, integer, boolean };

/// One step along a view's `axis` is `step` along its operand's axis `source`.
struct Stride {
  int axis = 0;
  int source = 0;
  std::int64_t step = 1;
};

struct Node {
  Kind kind = Kind::constant;
  std::vector<int> operands = {};  ///< Earlier nodes.
  std::vector<Extent> extents = {};
  Type type = Type::real;
  double number = 0;  ///< A constant, or the sign of an addition.
  int index = 0;      ///< Of the input or the attribute; or the axis of a scan, lookup or join.
  unsigned axes = 0;  ///< Of a fold: a bit for each.
  Unary function = Unary::negative;
  Fold fold = Fold::sum;
  Order order = Order::sorted;
  std::string dtype_of = {};         ///< Of a conversion, as in `OperandSignature`, or a coding.
  std::vector<Extent> starts = {};   ///< Of a view: one for each axis of the operand.
  std::vector<Stride> strides = {};  ///< Of a view.
  std::vector<double> table = {};
  std::optional<Extent> size = {};  ///< The value of a scalar that follows from the shapes alone.

  bool only_arranges = false;  ///< A view that moves axes, and adds or drops those of extent 1.
  unsigned divisors = 0;       ///< A bit for each factor of a product that is a reciprocal.
  bool may_regroup = false;    ///< An addition within a longer sum, which may be done in any order.
  bool extends_sum = false;    ///< An addition to a sum, which a kernel may start from the addend.
  bool may_be_exact = false;   ///< It has no error where nothing needs rounding.
  bool wraps = false;          ///< A `wrap` of integers, and not of floats.
  bool takes_any_answer = false;  ///< An argsort that gives the positions behind a wrong one too.
  bool is_whole = false;          ///< It holds whole numbers, perhaps in a floating-point type.
  bool rounds = false;            ///< Some step on the way to it rounds, sums aside.

  [[nodiscard]] int rank() const { return static_cast<int>(extents.size()); }
  [[nodiscard]] bool folds(int axis) const { return (axes >> axis & 1U) != 0; }
};

struct Declared {
  std::string name;
  int node = 0;
  std::string dtype_of;
  Content content = Content::real;
  std::string place;  ///< `file:line`
  std::vector<AxisFactor> computed = {};
  std::vector<Extent> classes = {};  ///< Of indices: they are below the product of these.
  Indexing indexing = Indexing::index;
  std::optional<std::int64_t> sentinel = {};
  std::vector<Extent> fan_in = {};  ///< Of weights: the extents that each sum runs over.
  std::string view_of = {};  ///< Of a reference's output: the input that it may share memory with.
  Coding coding = Coding::none;
  // Of an output.
  int following = -1;        ///< In place of `node`, once the kernel's own outputs are known.
  bool is_rounded = false;   ///< A kernel must round it, so a tie has one right result.
  bool is_random = false;    ///< The kernel draws it.
  bool is_followed = false;  ///< Other outputs have to agree with it.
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
  bool computes_in_f32 = false;  ///< Even for outputs in f64.

  /// `2*half + 1`
  [[nodiscard]] std::string spell(const Extent& extent) const;
  /// `[..., n]`
  [[nodiscard]] std::string spell(const std::vector<Extent>& extents) const;

  /// Whether a node has its operand's elements in the same order.
  [[nodiscard]] bool keeps_order(const Node& node) const;
  /// The first node with the same elements in the same order.
  [[nodiscard]] int behind_reshapes(int node) const;

  /// The extents of a fold's terms.
  [[nodiscard]] std::vector<Extent> terms_of(const Node& fold) const;
};

/// A sort holds its results, with their errors, and so is limited to this many in a line.
inline constexpr std::int64_t longest_sort = 1 << 20;

/// What a reference says of the steps that it will have. A formula's own steps say the same.
struct Outline {
  Combination combination = Combination::none;
  std::optional<Extent> summed;
  std::vector<StepSize> steps;
  std::vector<DimensionRange> ranges;
  double depth = 1;
  std::string remark;
  bool has_ties = false;
};

/// Throws UsageError, with the place in the op's source and the reason. Sets `outline` if the text
/// declares only the operands of a reference.
Graph read_graph(std::string_view text, std::optional<Outline>* outline = nullptr);

/// Throws UsageError, with the place, if cases cannot have such operands.
Signature signature_of(const Graph& graph, const std::optional<Outline>& given);

}  // namespace ulpfuzz::traced
