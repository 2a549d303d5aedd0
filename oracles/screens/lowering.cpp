#include "oracles/screens/lowering.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "oracles/graph/run/screening.hpp"

namespace ulpfuzz::screens {
namespace {

using traced::Fold;
using traced::Kind;
using traced::Node;
using traced::Unary;

/// An exact array holds one number for each element, and any other a `Bounded`.
constexpr int bounded_width = 4;

/// A step that is broadcast this many times is worked out once and kept.
constexpr double least_uses_to_keep = 16;

/// What the host takes for one element of a node, and for one term of a matrix product.
constexpr double host_seconds_for_an_element = 8e-9;
constexpr double host_seconds_for_a_product = 1e-9;

std::string_view exactness_of(const Node& node) {
  const bool may_fit = node.may_be_exact && !node.may_regroup && !node.extends_sum;
  return node.type != traced::Type::real ? "always_exact"
         : may_fit                       ? "exact_if_it_fits"
                                         : "never_exact";
}

/// `{0}` stands for the node's exactness, and `x` for its operand's value.
std::string_view text_of(Unary function) {
  static const std::map<Unary, std::string_view> texts = {
      {Unary::negative, "negative($0)"},
      {Unary::abs, "absolute($0)"},
      {Unary::shift, "shift($0)"},
      {Unary::unknown, "unknown($0)"},
      {Unary::assumed, "assumed($0)"},
      {Unary::floor, "stepped($0, [](double v) {{ return floor(v); }})"},
      {Unary::rint, "stepped($0, [](double v) {{ return rint(v); }})"},
      {Unary::trunc, "stepped($0, [](double v) {{ return trunc(v); }})"},
      {Unary::reciprocal, "reciprocal<{0}>(k, $0)"},
      {Unary::sqrt, "root(k, $0, sqrt({1}))"},
      {Unary::rsqrt, "root(k, $0, 1 / sqrt({1}))"},
      {Unary::exp, "exponential<never_exact>(k, $0, exp({1}), 1, 0)"},
      {Unary::expm1, "exponential<never_exact>(k, $0, expm1({1}), 1, 1)"},
      {Unary::exp2, "exponential<{0}>(k, $0, exp2({1}), 0.6931471805599453, 0)"},
      {Unary::log2, "logarithm_to_two<{0}>(k, $0)"},
      {Unary::log, "near_a_pole(k, $0, log({1}), 1 / {1}, k.function, 0)"},
      {Unary::log1p, "near_a_pole(k, $0, log1p({1}), 1 / (1 + {1}), k.function, -1)"},
      {Unary::sin, "wave(k, $0, sin({1}), cos({1}))"},
      {Unary::cos, "wave(k, $0, cos({1}), sin({1}))"},
      {Unary::tanh, "levelling(k, $0, tanh({1}), 4, 2, 0, 1)"},
      {Unary::erf, "levelling(k, $0, erf({1}), 1.13, 0, 1, 1.13)"},
      {Unary::sigmoid, "sigmoid(k, $0)"},
      {Unary::normal_cdf, "fading(k, $0, normal_cdf({1}), k.function, 0.4, 0, 0.5, 0.4)"},
  };
  const auto found = texts.find(function);
  return found == texts.end() ? throw Unsupported() : found->second;
}

class Lowering {
 public:
  Lowering(Program& program, const traced::Schedule& schedule)
      : program_(program), schedule_(schedule) {}

  /// Operands come first, so that a long chain needs no deep recursion.
  int array_of(int result) {
    std::vector<bool> is_needed(result + 1);
    is_needed[result] = true;
    for (int number = result; number >= 0; --number) {
      for (const int operand : schedule_.node(number).operands) {
        is_needed[operand] = is_needed[operand] || is_needed[number];
      }
    }
    arrays_.resize(result + 1);
    for (int number = 0; number <= result; ++number) {
      if (is_needed[number]) {
        const double elements = schedule_.whole(number).weight();
        program_.host_seconds += elements * host_seconds_for_an_element;
        arrays_[number] = elements == 0 ? throw Unsupported() : lowered(number);
      }
    }
    return arrays_[result];
  }

 private:
  [[nodiscard]] bool is_exact(int array) const { return program_[array].width == 1; }

  int bounded(std::string text, std::vector<int> operands) {
    keep_what_broadcasts(operands, program_.common_shape(operands));
    return program_.apply(std::move(text), std::move(operands), bounded_width);
  }

  void keep_what_broadcasts(const std::vector<int>& operands, const Coordinates& shape) {
    for (int array : operands) {
      while (program_[array].kind == Array::Kind::view ||
             program_[array].kind == Array::Kind::reshape) {
        array = program_[array].operands[0];
      }
      const double elements = Region{{}, program_[array].shape}.weight();
      if (program_[array].kind == Array::Kind::apply && !is_exact(array) && elements > 1 &&
          Region{{}, shape}.weight() >= least_uses_to_keep * elements) {
        program_.keep(array);
      }
    }
  }

  int lowered(int number) {
    const Node& node = schedule_.node(number);
    const traced::Step& step = schedule_[number];
    std::vector<int> operands;
    for (const int operand : node.operands) {
      operands.push_back(arrays_[operand]);
    }
    switch (node.kind) {
      case Kind::input:
        return program_.input(node.index, step.extents);
      case Kind::constant:
      case Kind::attribute:
      case Kind::size:
        return program_.view(in_f32(node, program_.number(step.number), step.number), step.extents,
                             {}, {});
      case Kind::positions:
        return in_f32(node, program_.position(0, step.extents[0]),
                      step.extents[0] > 1 << 24 ? 0.1 : 0);
      case Kind::view:
        return program_.view(operands[0], step.extents, step.starts, node.strides);
      case Kind::reshape:
        return program_.reshape(operands[0], step.extents);
      case Kind::join:
        return joined(operands, step.extents, node.index);
      case Kind::gather:
        return gathered(operands[1], operands[0], node.index);
      case Kind::contract:
        program_.host_seconds += schedule_.terms_of(number, schedule_.whole(number)).weight() *
                                 host_seconds_for_a_product;
        return contracted(node, operands[0], operands[1]);
      case Kind::reduce:
      case Kind::scan:
        return folded(node, operands[0]);
      default:
        return traced::is_pointwise(node.kind) ? pointwise(node, step, operands)
                                               : throw Unsupported();
    }
  }

  /// A kernel rounds a real constant on its way into f32. `roughest` is one of the array's values.
  int in_f32(const Node& node, int array, double roughest) {
    const FloatFormat f32 = format_of(Dtype::f32);
    return node.type != traced::Type::real || round_to(f32, roughest) == roughest
               ? array
               : bounded(fmt::format("narrowed($0, {})", spelled(f32)), {array});
  }

  static std::string spelled(const FloatFormat& format) {
    return fmt::format("{:a}, {:a}, {:a}", format.smallest_normal(), format.epsilon(),
                       format.largest);
  }

  int pointwise(const Node& node, const traced::Step& step, const std::vector<int>& operands) {
    constexpr std::string_view x = "value_in($0)";
    constexpr std::string_view y = "value_in($1)";
    const auto compared = [&](std::string_view sign) {
      return bounded(fmt::format("compared({} {} {}, $0, $1)", x, sign, y), operands);
    };
    switch (node.kind) {
      case Kind::function:
        return bounded(fmt::format(fmt::runtime(text_of(node.function)), exactness_of(node), x),
                       operands);
      case Kind::add:
        return bounded(fmt::format("add<{}, {}, {}>(k, $0, $1)", node.number > 0 ? 1 : -1,
                                   node.extends_sum   ? "extends_sum"
                                   : node.may_regroup ? "regrouped"
                                                      : "alone",
                                   exactness_of(node)),
                       operands);
      case Kind::product:
        return multiplied(node, operands);
      case Kind::power:
        return bounded("power(k, $0, $1)", operands);
      case Kind::maximum:
        return bounded("larger($0, $1)", operands);
      case Kind::less:
        return compared("<");
      case Kind::less_equal:
        return compared("<=");
      case Kind::equal:
        return compared("==");
      case Kind::where:
        return bounded("where($0, $1, $2)", operands);
      case Kind::narrow:
      case Kind::round:
        return rounded(node.kind, step.format, operands[0]);
      default:
        return of_integers(node, step, operands);
    }
  }

  int rounded(Kind kind, const FloatFormat& format, int operand) {
    if (format.width == 64) {
      return operand;
    }
    return bounded(
        kind == Kind::narrow
            ? fmt::format("narrowed($0, {})", spelled(format))
            : fmt::format("stepped($0, [](double v) {{ return rounded(v, {:a}, {:a}); }}, {:a})",
                          format.smallest_normal(), format.epsilon(), format.largest),
        {operand});
  }

  int of_integers(const Node& node, const traced::Step& step, const std::vector<int>& operands) {
    if (node.kind == Kind::wrap) {
      const int bits = std::min(8 * bytes_of(step.dtype) - (step.dtype == Dtype::u8 ? 0 : 1), 53);
      return bounded(fmt::format("if_exact($0, is_whole({0}) && {0} >= {1:a} && {0} < {2:a}, $0)",
                                 "value_in($0)", step.dtype == Dtype::u8 ? 0 : -power_of_two(bits),
                                 power_of_two(bits)),
                     operands);
    }
    constexpr std::array signs = {"&", "|", "^", ">>"};
    if (node.kind != Kind::bits || node.index >= std::ssize(signs)) {
      throw Unsupported();
    }
    const bool shifts = node.index == static_cast<int>(traced::BitOperation::right_shift);
    return bounded(fmt::format("if_exact(double(Index({0}) {2} Index({1})), fabs({0}) + fabs({1}) "
                               "< 0x1p53{3}, $0, $1)",
                               "value_in($0)", "value_in($1)", signs.at(node.index),
                               shifts ? " && value_in($1) >= 0 && value_in($1) < 64" : ""),
                   operands);
  }

  /// The factors of a square have one and the same error.
  int multiplied(const Node& node, const std::vector<int>& factors) {
    std::string arguments;
    unsigned same = 0;
    for (std::size_t i = 0; i < factors.size(); ++i) {
      arguments += fmt::format(", ${}", i);
      same |= i > 0 && factors[i] == factors[i - 1] ? 1U << i : 0;
    }
    return bounded(fmt::format("multiply<{}, {}>(k{})", exactness_of(node), same, arguments),
                   factors);
  }

  int joined(const std::vector<int>& parts, const Coordinates& shape, int axis) {
    std::vector<Stride> strides;
    for (int own = 0; own < most_axes; ++own) {
      strides.push_back({own, own});
    }
    const bool are_exact = std::ranges::all_of(parts, [&](int part) { return is_exact(part); });
    const int position = program_.position(axis, shape.at(axis));
    Coordinates starts = {};
    int result = -1;
    for (const int part : parts) {
      const int moved = program_.view(part, shape, starts, strides, true);
      const int first = program_.number(static_cast<double>(-starts.at(axis)));
      result = result < 0
                   ? moved
                   : program_.apply(
                         are_exact ? "$0 < $1 ? $2 : $3" : "$0 < $1 ? Bounded($2) : Bounded($3)",
                         {position, first, result, moved}, are_exact ? 1 : bounded_width);
      starts.at(axis) -= program_[part].shape.at(axis);
    }
    return result;
  }

  int gathered(int source, int indices, int axis) {
    const int length = program_.number(static_cast<double>(program_[source].shape.at(axis)));
    const int taken = program_.gather(source, program_.apply("value_in($0)", {indices}), axis);
    return bounded("if_exact($0, value_in($1) >= 0 && value_in($1) < $2, $1)",
                   {taken, indices, length});
  }

  int contracted(const Node& node, int left, int right) {
    const auto factor = [&](int array) {
      return is_exact(array) ? array : program_.apply("factor_of(Bounded($0))", {array}, 3);
    };
    const int sums =
        program_.contract("term_of_product($0, $1)", is_exact(left) && is_exact(right) ? 3 : 5,
                          factor(left), factor(right), node.axes);
    return bounded(fmt::format("contracted<{}>(k, $0)", exactness_of(node)), {sums});
  }

  int folded(const Node& node, int operand) {
    if (node.fold == Fold::argmax) {
      throw Unsupported();
    }
    const bool sums = traced::is_sum(node.fold);
    const bool is_for_mean = node.fold == Fold::sum_for_mean;
    const int terms =
        sums ? program_.apply(fmt::format("term_of_sum($0, {})", is_for_mean), {operand}, 5)
             : program_.apply("term_of_maximum($0)", {operand}, 4);
    const char* const fold = sums ? "Sum" : "Maximum";
    const int states = node.kind == Kind::scan ? program_.scan(fold, terms, node.index)
                                               : program_.fold(fold, terms, node.axes);
    return bounded(sums ? fmt::format("summed<{}>(k, $0, {})", exactness_of(node), is_for_mean)
                        : "maximised($0)",
                   {states});
  }

  Program& program_;
  const traced::Schedule& schedule_;
  std::vector<int> arrays_;  ///< Of each node.
};

}  // namespace

void lower_graph(Program& program, const traced::Schedule& schedule, int output) {
  const traced::Graph& graph = schedule.graph();
  if (graph.outputs[output].is_random || is_integer(program.test().outputs[output].dtype)) {
    throw Unsupported();
  }
  const int node = schedule.result(output);
  const int values = Lowering(program, schedule).array_of(node);
  program.result = program.apply(
      fmt::format("expectation_of(k, $0, {}, {}, {:a})", traced::can_be_exact(graph, node),
                  graph.outputs[output].is_rounded,
                  traced::underflow_in_another_order<double>(graph, format_of(Dtype::f32))),
      {values});
}

}  // namespace ulpfuzz::screens
