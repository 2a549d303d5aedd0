#include "oracles/graph/run/intervals.hpp"

#include <cmath>
#include <numbers>

namespace ulpfuzz::traced {
namespace {

/// Calls `visit` with each interval, and with each infinity as an interval from it to itself.
template <class Bound, class Visit>
void for_each_part(const ValueSet<Bound>& set, Visit visit) {
  std::ranges::for_each(set.intervals(), visit);
  if (set.has_positive_infinity) {
    visit(Interval<Bound>{infinity, infinity});
  }
  if (set.has_negative_infinity) {
    visit(Interval<Bound>{-infinity, -infinity});
  }
}

template <class Bound>
bool is_an_infinity(const Interval<Bound>& part) {
  return part.low == infinity || part.high == -infinity;
}

template <class Bound>
class IntervalStep {
 public:
  using Set = ValueSet<Bound>;
  using Part = Interval<Bound>;

  IntervalStep(const Node& node, const Step& step, const Precision& precision)
      : node_(node),
        step_(step),
        precision_(precision),
        unit_(precision.widest),
        underflow_(margin * precision.underflow + unit_ * precision.tiny) {}

  [[nodiscard]] Set results(std::span<const Set> operands, bool has_bound) const {
    const Set& a = operands.front();
    const Set& b = operands.back();
    switch (node_.kind) {
      case Kind::function:
        return function(a);
      case Kind::add:
        return sum(a, node_.number > 0 ? b : negated(b));
      case Kind::product:
        return operands.size() == 2 && node_.operands[0] == node_.operands[1] ? square(a, has_bound)
                                                                              : product(operands);
      case Kind::power:
        return power(a, b);
      case Kind::maximum:
        return larger(a, b);
      case Kind::where:
        return chosen(a, operands[1], b);
      case Kind::bits:
        return Set::anything();
      case Kind::round:
        return converted(a);
      case Kind::narrow: {
        Set result = converted(a);
        result.add(a);
        return result;
      }
      default:
        return compared(a, b);
    }
  }

 private:
  /// Calls `visit` with the results so far and each pair of parts. NaN passes through.
  template <class Visit>
  static Set over_pairs(const Set& a, const Set& b, Visit visit) {
    Set result;
    result.has_nan = a.has_nan || b.has_nan;
    for_each_part(a, [&](Part x) { for_each_part(b, [&](Part y) { visit(result, x, y); }); });
    return result;
  }

  /// Allows for one rounding, and an underflow that loses up to `lost`. Neither changes a sign.
  [[nodiscard]] Set rounded(const Set& exact, Bound lost) const {
    Set result;
    result.add_specials_of(exact);
    for (const Part& x : exact.intervals()) {
      const auto [low, high] = stretched(x, unit_);
      result.add(x.low >= 0 ? std::max<Bound>(low - lost, 0) : low - lost,
                 x.high <= 0 ? std::min<Bound>(high + lost, 0) : high + lost);
    }
    return result;
  }

  static Set negated(const Set& a) {
    Set result;
    result.has_nan = a.has_nan;
    result.has_positive_infinity = a.has_negative_infinity;
    result.has_negative_infinity = a.has_positive_infinity;
    for (const auto& [low, high] : a.intervals()) {
      result.add(-high, -low);
    }
    return result;
  }

  static Set magnitudes(const Set& a) {
    Set result;
    result.has_nan = a.has_nan;
    result.has_positive_infinity = a.has_infinity();
    for (const Part& x : a.intervals()) {
      result.add(x.least_magnitude(), x.most_magnitude());
    }
    return result;
  }

  /// Of a function that only rises or only falls from `start` on, and is NaN below that.
  template <class Function>
  static Set monotone(const Set& a, Function f, Bound start = -infinity) {
    Set result;
    result.has_nan = a.has_nan;
    for_each_part(a, [&](Part x) {
      result.has_nan = result.has_nan || x.low < start;
      if (is_an_infinity(x)) {
        result.add(f(x.low));
      } else if (x.high >= start) {
        const Bound first = f(std::max(x.low, start));
        const Bound last = f(x.high);
        result.add(std::min(first, last), std::max(first, last));
      }
    });
    return result;
  }

  /// A set does not tell the sign of a zero, so one over it is either infinity.
  static Set reciprocal(const Set& a) {
    const auto inverse = [](Bound x) { return 1 / std::abs(x); };
    const auto of_positives = [&](const Set& side) {
      Set positives;
      positives.has_positive_infinity = side.has_positive_infinity;
      for (const Part& x : side.intervals()) {
        if (x.high >= 0) {
          positives.add(std::max<Bound>(x.low, 0), x.high);
        }
      }
      return monotone(positives, inverse);
    };
    Set result = of_positives(a);
    result.add(negated(of_positives(negated(a))));
    result.has_nan = a.has_nan;
    return result;
  }

  /// Of sin or cos, whose slope is at most 1.
  template <class Function>
  static Set wave(const Set& a, Function f) {
    Set result;
    result.has_nan = a.has_nan || a.has_infinity();
    for (const auto& [low, high] : a.intervals()) {
      const Bound width = high - low;
      const Bound centre = width < 4 ? f(low + width / 2) : 0;
      result.add(std::max<Bound>(centre - width / 2, -1), std::min<Bound>(centre + width / 2, 1));
    }
    return result;
  }

  [[nodiscard]] Set function(const Set& a) const {
    if (is_exact(node_.function)) {
      return exact_function(a);
    }
    // 1 / (1 + exp(-a)) gives 0 once exp overflows, and the usual normal_cdf adds 1 to erf.
    const Bound lost = node_.function == Unary::sigmoid      ? precision_.tiny
                       : node_.function == Unary::normal_cdf ? unit_
                                                             : 0;
    return rounded(exact_function(a), lost + underflow_);
  }

  [[nodiscard]] Set exact_function(const Set& a) const {
    // Forms in base two round their argument first.
    const auto exponential = [&](auto f) { return monotone(rounded(a, 0), f); };
    switch (node_.function) {
      case Unary::negative:
        return negated(a);
      case Unary::abs:
        return magnitudes(a);
      case Unary::shift:
        return a;
      case Unary::unknown:
        return Set::anything();
      case Unary::floor:
        return monotone(a, [](Bound x) { return std::floor(x); });
      case Unary::rint:
        return monotone(a, [](Bound x) { return std::rint(x); });
      case Unary::reciprocal:
        return reciprocal(a);
      case Unary::sqrt:
        return monotone(a, [](Bound x) { return std::sqrt(x); }, 0);
      case Unary::rsqrt:
        return monotone(a, [](Bound x) { return 1 / std::abs(std::sqrt(x)); }, 0);
      case Unary::exp:
        return exponential([](Bound x) { return std::exp(x); });
      case Unary::expm1:
        return exponential([](Bound x) { return std::expm1(x); });
      case Unary::sigmoid:
        return exponential([](Bound x) { return 1 / (1 + std::exp(-x)); });
      case Unary::log:
        return monotone(a, [](Bound x) { return std::log(x); }, 0);
      case Unary::log1p:
        return monotone(a, [](Bound x) { return std::log1p(x); }, -1);
      case Unary::sin:
        return wave(a, [](Bound x) { return std::sin(x); });
      case Unary::cos:
        return wave(a, [](Bound x) { return std::cos(x); });
      case Unary::tanh:
        return monotone(a, [](Bound x) { return std::tanh(x); });
      case Unary::erf:
        return monotone(a, [](Bound x) { return std::erf(x); });
      default:
        return monotone(a,
                        [](Bound x) { return std::erfc(-x / std::numbers::sqrt2_v<Bound>) / 2; });
    }
  }

  /// The rounding is a share of the terms, since a kernel may add them to others first.
  [[nodiscard]] Set sum(const Set& a, const Set& b) const {
    return over_pairs(a, b, [&](Set& result, Part x, Part y) {
      if (is_an_infinity(x) || is_an_infinity(y)) {
        result.add((is_an_infinity(x) ? x.low : 0) + (is_an_infinity(y) ? y.low : 0));
        return;
      }
      x = stretched(x, unit_);
      y = stretched(y, unit_);
      result.add(x.low + y.low - underflow_, x.high + y.high + underflow_);
    });
  }

  static Set exact_product(const Set& a, const Set& b) {
    return over_pairs(a, b, [](Set& result, Part x, Part y) {
      if (is_an_infinity(x) || is_an_infinity(y)) {
        const auto [endless, other] = is_an_infinity(x) ? std::pair(x.low, y) : std::pair(y.low, x);
        for (const Bound factor : {other.low, other.nearest_to(0), other.high}) {
          result.add(endless * factor);
        }
        return;
      }
      const auto times = [](Bound p, Bound q) { return p == 0 || q == 0 ? 0 : p * q; };
      const auto [low, high] = std::minmax(
          {times(x.low, y.low), times(x.low, y.high), times(x.high, y.low), times(x.high, y.high)});
      result.add(low, high);
    });
  }

  /// A running variance squares what has not cancelled yet, and so overflows before the formula.
  [[nodiscard]] Set square(const Set& a, bool has_bound) const {
    Set result = rounded(monotone(magnitudes(a), [](Bound x) { return x * x; }), underflow_);
    result.has_positive_infinity = result.has_positive_infinity || has_bound;
    result.has_nan = result.has_nan || has_bound;
    return result;
  }

  [[nodiscard]] Set product(std::span<const Set> factors) const {
    Set exact = factors.front();
    for (const Set& factor : factors.subspan(1)) {
      exact = exact_product(exact, factor);
    }
    if (factors.size() == 2) {
      return rounded(exact, underflow_);
    }
    // Any of the factors may be multiplied first, and overflow or underflow before the rest follow.
    Bound large = 1;
    Bound small = 1;
    for (const Set& factor : factors) {
      if (!factor.intervals().empty()) {
        large *= std::max<Bound>(factor.hull().most_magnitude(), 1);
        small *= std::min<Bound>(factor.interval_nearest_to(0).least_magnitude(), 1);
      }
    }
    Set result = rounded(exact, underflow_ * large);
    if (!exact.intervals().empty() && large * (1 + unit_) > precision_.compute.largest) {
      result.add(exact.hull().low * infinity);
      result.add(exact.hull().high * infinity);
    }
    if (small < precision_.tiny) {
      result.has_nan = result.has_nan || result.has_infinity();
      result.add(0, 0);
    }
    return result;
  }

  /// b * ln(a) is at its extremes at the corners. A negative base gives either sign, or NaN.
  [[nodiscard]] Set power(const Set& a, const Set& b) const {
    const Set exact = over_pairs(magnitudes(a), rounded(b, 0), [](Set& result, Part x, Part y) {
      const auto [low, high] = std::minmax({std::pow(x.low, y.low), std::pow(x.low, y.high),
                                            std::pow(x.high, y.low), std::pow(x.high, y.high)});
      if (low == infinity && (is_an_infinity(x) || is_an_infinity(y))) {
        result.add(low);
      } else {
        result.add(low, high);
      }
    });
    Set result = rounded(exact, underflow_);
    if (a.has_negative_infinity || (!a.intervals().empty() && a.hull().low < 0)) {
      result.add(negated(result));
      result.has_nan = true;
    }
    return result;
  }

  /// fmax returns the other operand where one is NaN.
  static Set larger(const Set& a, const Set& b) {
    Set result = over_pairs(a, b, [](Set& so_far, Part x, Part y) {
      const Part both{std::max(x.low, y.low), std::max(x.high, y.high)};
      if (is_an_infinity(both)) {
        so_far.add(both.low);
      } else {
        so_far.add(both.low, both.high);
      }
    });
    result.add(a.has_nan ? b : Set());
    result.add(b.has_nan ? a : Set());
    return result;
  }

  /// A kernel may test the opposite condition, so a NaN can give either answer.
  [[nodiscard]] Set compared(const Set& a, const Set& b) const {
    bool may_hold = a.has_nan || b.has_nan;
    bool may_fail = may_hold;
    over_pairs(a, b, [&](Set& /*result*/, Part x, Part y) {
      const bool may_be_less = x.low < y.high;
      const bool may_be_more = x.high > y.low;
      const bool may_be_equal = x.low <= y.high && y.low <= x.high;
      may_hold = may_hold || (may_be_less && node_.kind != Kind::equal) ||
                 (may_be_equal && node_.kind != Kind::less);
      may_fail = may_fail || may_be_more || (may_be_less && node_.kind == Kind::equal) ||
                 (may_be_equal && node_.kind == Kind::less);
    });
    Set result;
    result.add(may_hold ? 1 : 0);
    result.add(may_fail ? 0 : 1);
    return result;
  }

  static Set chosen(const Set& condition, const Set& if_true, const Set& if_false) {
    bool may_hold = condition.has_nan;
    bool may_fail = condition.has_nan;
    for_each_part(condition, [&](Part x) {
      may_hold = may_hold || x.most_magnitude() > 0;
      may_fail = may_fail || x.least_magnitude() == 0;
    });
    Set result = may_hold ? if_true : Set();
    result.add(may_fail ? if_false : Set());
    return result;
  }

  /// Conversions to fp8 differ in what they overflow to, and a clamp before one may drop a NaN.
  [[nodiscard]] Set converted(const Set& a) const {
    const FloatFormat format = step_.format;
    Set result;
    result.add_specials_of(a);
    with_rounding(format, [&](auto to_format) {
      for (const Part& x : a.intervals()) {
        const Part ends{to_format(static_cast<double>(x.low)),
                        to_format(static_cast<double>(x.high))};
        result.add(ends.low);
        result.add(ends.high);
        if (!is_an_infinity(ends)) {
          result.add(std::max<Bound>(ends.low, -format.largest),
                     std::min<Bound>(ends.high, format.largest));
        }
      }
    });
    if (format.width == 8 && (result.has_positive_infinity || a.has_nan)) {
      result.add(format.largest);
    }
    if (format.width == 8 && (result.has_negative_infinity || a.has_nan)) {
      result.add(-format.largest);
    }
    result.has_nan = result.has_nan || (format.width == 8 && result.has_infinity());
    return result;
  }

  const Node& node_;
  const Step& step_;
  const Precision& precision_;
  Bound unit_;       ///< The relative error of one step.
  Bound underflow_;  ///< The absolute error of one step.
};

}  // namespace

template <class Real>
ValueSet<Real> values_around(Real value, Real allowed, const Precision& precision) {
  if (!(allowed < infinity)) {
    return ValueSet<Real>::anything();
  }
  ValueSet<Real> set;
  if (is_finite(value)) {
    set.add(value - allowed, value + allowed);
  } else {
    set.add(value);
  }
  // An input at the very end of the range is held exactly.
  const bool is_held = allowed == 0 && magnitude(value) <= precision.compute.largest;
  return is_held ? set : with_overflows(set, precision);
}

template <class Bound>
ValueSet<Bound> possible_results(const Node& node, const Step& step, const Precision& precision,
                                 std::span<const ValueSet<Bound>> operands, bool has_bound) {
  return with_overflows(IntervalStep<Bound>(node, step, precision).results(operands, has_bound),
                        precision);
}

template ValueSet<double> values_around(double, double, const Precision&);
template ValueSet<Extended> values_around(Extended, Extended, const Precision&);
template ValueSet<double> possible_results(const Node&, const Step&, const Precision&,
                                           std::span<const ValueSet<double>>, bool);
template ValueSet<Extended> possible_results(const Node&, const Step&, const Precision&,
                                             std::span<const ValueSet<Extended>>, bool);

}  // namespace ulpfuzz::traced
