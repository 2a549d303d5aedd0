#include "oracles/graph/compose.hpp"

#include <limits>
#include <numbers>

#include <fmt/format.h>

#include "core/util/errors.hpp"

namespace ulpfuzz::traced {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

int pair_of(Builder& builder, Kind kind, int a, int b) {
  return builder.pointwise({.kind = kind, .operands = {a, b}});
}

/// `if_true` where x is not 0, and else the other of 0 and 1.
int truth_of(Builder& builder, int x, double if_true = 1) {
  if (builder[x].type == Type::boolean && if_true == 1) {
    return x;
  }
  const int yes = builder.append({.type = Type::boolean, .number = if_true});
  return builder.where(x, yes, builder.append({.type = Type::boolean, .number = 1 - if_true}));
}

int negated(Builder& builder, int x) { return builder.function(Unary::negative, x); }

int scaled(Builder& builder, double factor, int x) {
  return builder.multiply(builder.constant(factor), x);
}

int tanh_gate(Builder& builder, int x) {
  const int cubic = scaled(builder, 0.044715, builder.multiply(builder.multiply(x, x), x));
  const double factor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const int tanh = builder.function(Unary::tanh, scaled(builder, factor, builder.add(x, cubic)));
  return scaled(builder, 0.5, builder.add(tanh, builder.constant(1)));
}

/// Kernels take the usual powers without `pow`.
int power_of(Builder& builder, int x, int exponent) {
  if (builder[x].kind == Kind::constant && builder[x].number == 2) {
    return builder.function(Unary::exp2, exponent);
  }
  const Node& node = builder[exponent];
  const double number = node.kind == Kind::constant ? node.number : 0;
  if (std::abs(number) == 0.5) {
    return builder.function(number > 0 ? Unary::sqrt : Unary::rsqrt, x);
  }
  if (number == 0 || node.type == Type::real || std::abs(number) > 4) {
    return pair_of(builder, Kind::power, x, exponent);
  }
  int product = x;
  for (int factors = 1; factors < std::abs(number); ++factors) {
    product = builder.multiply(product, x);
  }
  return number > 0 ? product : builder.function(Unary::reciprocal, product);
}

int floor_quotient(Builder& builder, int a, int b) {
  const std::optional<Extent> size = builder[a].size;
  const std::optional<Extent> other = builder[b].size;
  const std::int64_t divisor = other ? other->number().value_or(0) : 0;
  if (!size && builder[a].type != Type::real && builder[b].type != Type::real) {
    return binary_step(builder, "whole_quotient", a, b).value();
  }
  if (!size || divisor < 1) {
    throw UsageError("// divides only integers, or the length of an axis by a positive number");
  }
  const std::optional<Extent> quotient = size->over(divisor);
  if (!quotient) {
    throw UsageError(fmt::format("{} is not always a multiple of {}; declare that axis as {}*part",
                                 builder.graph().spell(*size), divisor, divisor));
  }
  return builder.size(*quotient);
}

int folded(Builder& builder, Fold fold, int x, const Axes& axes) {
  return builder.reduce(fold, x, bits_of_axes(axes));
}

int mean_of(Builder& builder, int x, const Axes& axes) {
  int mean = folded(builder, Fold::sum_for_mean, x, axes);
  for (const int axis : axes) {
    mean = builder.divide(mean, builder.size(builder[x].extents[axis]));
  }
  return mean;
}

/// The parts of the stable forms of softmax and its logarithms.
struct Shifted {
  int top;
  int shifts;
  int powers;
  int total;

  Shifted(Builder& builder, int x, const Axes& axes)
      : top(builder.function(Unary::shift, folded(builder, Fold::maximum, x, axes))),
        shifts(builder.add(x, top, -1)),
        powers(builder.function(Unary::exp, shifts)),
        total(folded(builder, Fold::sum, powers, axes)) {}
};

}  // namespace

unsigned bits_of_axes(const Axes& axes) {
  unsigned bits = 0;
  for (const int axis : axes) {
    bits |= 1U << axis;
  }
  return bits;
}

std::optional<int> unary_step(Builder& builder, std::string_view verb, int x) {
  const auto names = names_of(Unary{});
  if (const auto* const found = std::ranges::find(names, verb); found != names.end()) {
    return builder.function(static_cast<Unary>(found - names.begin()), x);
  }
  if (verb == "square") {
    return builder.multiply(x, x);
  }
  if (verb == "logical_not") {
    return truth_of(builder, x, 0);
  }
  if (verb == "silu" || verb == "gelu") {
    return builder.multiply(
        x, builder.function(verb == "silu" ? Unary::sigmoid : Unary::normal_cdf, x));
  }
  if (verb == "gelu_tanh") {
    return builder.multiply(x, tanh_gate(builder, x));
  }
  if (verb == "ceil") {
    return negated(builder, builder.function(Unary::floor, negated(builder, x)));
  }
  if (verb == "uniform_like") {
    return builder.append({.kind = Kind::random, .extents = builder[x].extents});
  }
  if (verb == "invert") {
    return builder[x].type == Type::integer ? builder.add(builder.constant(-1), x, -1)
                                            : truth_of(builder, x, 0);
  }
  if (verb != "relu" && verb != "softplus") {
    return std::nullopt;
  }
  const int ramp = pair_of(builder, Kind::maximum, x, builder.constant(0));
  if (verb == "relu") {
    return ramp;
  }
  const int decay = builder.function(Unary::exp, negated(builder, builder.function(Unary::abs, x)));
  return builder.add(ramp, builder.function(Unary::log1p, decay));
}

std::optional<int> binary_step(Builder& builder, std::string_view verb, int a, int b) {
  if (verb == "add" || verb == "subtract") {
    return builder.add(a, b, verb == "add" ? 1 : -1);
  }
  if (verb == "multiply" || verb == "divide") {
    return verb == "multiply" ? builder.multiply(a, b) : builder.divide(a, b);
  }
  if (verb == "power" || verb == "floor_divide") {
    return verb == "power" ? power_of(builder, a, b) : floor_quotient(builder, a, b);
  }
  if (verb == "left_shift") {
    const int places = builder.add(builder.constant(24), b, -1);
    return builder.multiply(
        a, binary_step(builder, "right_shift", builder.constant(0x1p24), places).value());
  }
  // NumPy's & and | are logical on truth values, and a formula's on real numbers too.
  if (verb == "and" || verb == "or") {
    const bool on_bits = builder[a].type == Type::integer && builder[b].type == Type::integer;
    return binary_step(builder, fmt::format("{}_{}", on_bits ? "bitwise" : "logical", verb), a, b);
  }
  const auto names = names_of(BitOperation{});
  if (const auto* const found = std::ranges::find(names, verb); found != names.end()) {
    return builder.pointwise({.kind = Kind::bits,
                              .operands = {a, b},
                              .type = Type::integer,
                              .index = static_cast<int>(found - names.begin())});
  }
  if (verb == "maximum") {
    return pair_of(builder, Kind::maximum, a, b);
  }
  if (verb == "minimum") {
    const int first = negated(builder, a);
    return negated(builder, pair_of(builder, Kind::maximum, first, negated(builder, b)));
  }
  if (verb == "less" || verb == "less_equal") {
    return pair_of(builder, verb == "less" ? Kind::less : Kind::less_equal, a, b);
  }
  if (verb == "greater" || verb == "greater_equal") {
    return pair_of(builder, verb == "greater" ? Kind::less : Kind::less_equal, b, a);
  }
  if (verb == "equal" || verb == "not_equal") {
    const int same = pair_of(builder, Kind::equal, a, b);
    return verb == "equal" ? same : truth_of(builder, same, 0);
  }
  if (verb == "logical_and" || verb == "logical_or") {
    const int second = truth_of(builder, b);
    const int settled =
        builder.append({.type = Type::boolean, .number = verb == "logical_or" ? 1.0 : 0.0});
    return verb == "logical_and" ? builder.where(a, second, settled)
                                 : builder.where(a, settled, second);
  }
  return verb == "matmul" ? std::optional(matmul(builder, a, b)) : std::nullopt;
}

int reduction_step(Builder& builder, std::string_view verb, int x, const Axes& axes) {
  if (verb == "sum" || verb == "max") {
    return folded(builder, verb == "sum" ? Fold::sum : Fold::maximum, x, axes);
  }
  if (verb == "argmax" || verb == "argmin") {
    return folded(builder, Fold::argmax, verb == "argmax" ? x : negated(builder, x), axes);
  }
  if (verb == "min") {
    return negated(builder, folded(builder, Fold::maximum, negated(builder, x), axes));
  }
  if (verb == "logsumexp") {
    const Shifted parts(builder, x, axes);
    const int is_masked = pair_of(builder, Kind::equal, parts.top, builder.constant(-endless));
    return builder.where(is_masked, parts.top,
                         builder.add(parts.top, builder.function(Unary::log, parts.total)));
  }
  const int mean = mean_of(builder, x, axes);
  if (verb == "mean") {
    return mean;
  }
  const int centred = builder.add(x, mean, -1);
  const int variance = mean_of(builder, builder.multiply(centred, centred), axes);
  return verb == "var" ? variance : builder.function(Unary::sqrt, variance);
}

int line_step(Builder& builder, std::string_view verb, int x, int axis) {
  if (verb == "cumsum" || verb == "cummax") {
    return builder.scan(verb == "cumsum" ? Fold::sum : Fold::maximum, x, axis);
  }
  if (verb == "cummin") {
    return negated(builder, builder.scan(Fold::maximum, negated(builder, x), axis));
  }
  const Shifted parts(builder, x, {axis});
  const int usual = verb == "softmax"
                        ? builder.divide(parts.powers, parts.total)
                        : builder.add(parts.shifts, builder.function(Unary::log, parts.total), -1);
  // As in the built-in ops, a line whose maximum is infinite may give only 0 or what is not finite.
  // Those are the values that a kernel may hold for 0 * inf.
  const int size = builder.function(Unary::abs, parts.top);
  return builder.where(pair_of(builder, Kind::equal, size, builder.constant(endless)),
                       scaled(builder, 0, parts.top), usual);
}

int selected(Builder& builder, int x, int indices, int axis) {
  const int rank = builder[x].rank();
  const int own = builder[indices].rank();
  std::vector<int> of_indices = axes_up_to(own);
  of_indices.insert(of_indices.begin(), axis, -1);
  of_indices.resize(rank + std::max(own - 1, 0), -1);
  std::vector<int> of_x = axes_up_to(rank);
  of_x.insert(of_x.begin() + axis, std::max(own - 1, 0), -1);
  const int spread = builder.arrange(x, of_x);
  const int result =
      builder.gather(spread, builder.arrange(indices, of_indices), axis + std::max(own - 1, 0));
  return own == 0 ? builder.without_axis(result, axis) : result;
}

int sliced(Builder& builder, int x, int axis, std::optional<Extent> start,
           std::optional<Extent> stop, std::int64_t step) {
  constexpr std::int64_t longest_step = 64;
  const Extent length = builder[x].extents[axis];
  if (step == -1 && !start && !stop) {
    return builder.slice(x, axis, length.plus(Extent::constant(-1)), length, -1);
  }
  if (step < 1 || step > longest_step) {
    throw UsageError(fmt::format("a slice takes a step from 1 to {}, or is ::-1", longest_step));
  }
  const auto from_front = [&](const Extent& bound) {
    return bound.times(-1).is_at_least(1) ? bound.plus(length) : bound;
  };
  const Extent first = from_front(start.value_or(Extent()));
  const Extent end = from_front(stop.value_or(length));
  const Graph& graph = builder.graph();
  if (!first.is_at_least(0) || !end.plus(first, -1).is_at_least(0) ||
      !length.plus(end, -1).is_at_least(0)) {
    throw UsageError(fmt::format(
        "the part from {} to {} does not lie within an axis of {} in every case, since a dimension "
        "may be 1; declare that axis as a multiple, such as 2*half",
        graph.spell(first), graph.spell(end), graph.spell(length)));
  }
  const auto count = end.plus(first, -1).plus(Extent::constant(step - 1)).over(step);
  if (!count) {
    throw UsageError(fmt::format("{} is not always a multiple of {}; declare that axis as {}*part",
                                 graph.spell(length), step, step));
  }
  return builder.slice(x, axis, first, *count, step);
}

}  // namespace ulpfuzz::traced
