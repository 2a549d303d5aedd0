// The steps of a graph, each with its first-order error. docs/derived-budgets.md has the rule.
//
// These are the rules of oracles/graph/run/sensitivity.cpp and jumps.cpp for one element. An error
// here is never larger than the host's: there are no simulations, and an element is lost as soon as
// it comes near an overflow. The host judges what is lost, and audits the rest.
#pragma once

#include "oracles/screens/device/examiner.hpp"

namespace ulpfuzz::screens {

struct Bounded {
  double value;
  double worst = 0;  ///< Not finite if the element is lost.
  double variance = 0;
  double terms = 1;

  INLINE Bounded(double exact) : value(exact) {}
  INLINE Bounded(const Values<4>& x) : value(x[0]), worst(x[1]), variance(x[2]), terms(x[3]) {}

  [[nodiscard]] INLINE bool is_lost() const { return !(worst < infinite); }

  /// Slightly less than the host's, to make up for the rough root.
  [[nodiscard]] INLINE double allowed() const {
    const double likely = 8 * (1 - 0x1p-18) * rough_sqrt(variance);
    return worst == 0 ? 0 : (likely < 2 * worst ? likely : 2 * worst);
  }

  INLINE Bounded& inherit(const Bounded& operand, double slope) {
    terms = at_least(terms, operand.terms);
    if (operand.worst != 0) {
      worst += fabs(slope) * operand.worst;
      variance += slope * slope * operand.variance;
    }
    return *this;
  }

  INLINE Bounded& round_by(double rounding) {
    worst += rounding;
    variance += rounding * rounding;
    return *this;
  }

  INLINE Bounded& jump_by(double jump) {
    worst += 1.5 * jump;
    variance += 0.09 * jump * jump;
    return *this;
  }
};

INLINE Values<4> packed(const Bounded& x) { return values(x.value, x.worst, x.variance, x.terms); }

/// Below this, no kernel overflows.
inline constexpr double safe_size = 0x1p126;

/// Mends the error of a step whose result or operands are huge or not finite, as `Edges` does.
/// `pole` is NaN if the step has none.
template <class... Operands>
INLINE Bounded settled(const Limits& k, Bounded result, double pole, const Operands&... x) {
  const double v = result.value;
  if (fabs(v) + 2 * result.worst < safe_size) {
    return result;
  }
  const bool passes_nan_on = is_nan(v) && (... || (is_nan(x.value) && !x.is_lost()));
  const bool has_infinity = (... || is_infinite(x.value));
  const bool is_lost =
      (... || (x.is_lost() || (!is_finite(v) && 4 * x.worst > fabs(x.value - pole)))) ||
      (has_infinity ? is_nan(v) || sizeof...(x) > 2 : is_finite(v));
  result.worst = passes_nan_on ? 0 : is_lost ? infinite : is_finite(v) ? k.function * fabs(v) : 0;
  result.variance = result.worst * result.worst;
  return result;
}

/// Why a step may have no rounding of its own.
enum Exactness { never_exact, exact_if_it_fits, always_exact };

template <Exactness exactness, class... Operands>
INLINE bool is_exact(const Limits& k, double v, const Operands&... x) {
  return exactness == always_exact || (exactness == exact_if_it_fits && (... && (x.worst == 0)) &&
                                       k.narrow == 0 && static_cast<float>(v) == v);
}

INLINE bool is_power_of_two(double x) { return binade_of(x) == fabs(x) && x != 0; }

INLINE double relative_rounding(const Limits& k, double share, double v) {
  return v == 0 ? 0 : share * fabs(v) + k.underflow;
}

INLINE double rounding_of_sum(const Limits& k, double terms) {
  return at_least(units_of(k, terms), 0.5) * (roundoff / 2) + k.narrow;
}

/// Which sum an addition is a part of.
enum Grouping { alone, regrouped, extends_sum };

template <int sign, Grouping grouping, Exactness exactness>
INLINE Bounded add(const Limits& k, const Bounded& a, const Bounded& b) {
  const double v = sign > 0 ? a.value + b.value : a.value - b.value;
  Bounded result = Bounded(v).inherit(a, 1).inherit(b, 1);
  const double share = grouping == extends_sum
                           ? at_least(rounding_of_sum(k, result.terms), k.arithmetic)
                           : k.arithmetic;
  const double size = grouping == alone ? fabs(v) : fabs(a.value) + fabs(b.value);
  const bool fits = is_exact<exactness>(k, v, a, b) && v - a.value == sign * b.value &&
                    v - sign * b.value == a.value;
  result.round_by(fits || exactness == always_exact ? 0 : share * size + (k.flushes ? tiny : 0));
  return settled(k, result, not_a_number(), a, b);
}

/// `same` has a bit for each factor that is the same node as an earlier one; those come in runs.
template <Exactness exactness, unsigned same, class... Factors>
INLINE Bounded multiply(const Limits& k, const Factors&... given) {
  constexpr int count = sizeof...(given);
  const Bounded x[] = {Bounded(given)...};
  Bounded result(x[0].value);
  double growth = at_least(fabs(x[0].value), 1.0);
  int others = is_power_of_two(x[0].value) ? 0 : 1;
  UNROLLED
  for (int i = 1; i < count; ++i) {
    result.value *= x[i].value;
    growth *= at_least(fabs(x[i].value), 1.0);
    others += is_power_of_two(x[i].value) ? 0 : 1;
  }
  double slope = 0;
  UNROLLED
  for (int i = count - 1; i >= 0; --i) {
    double own = 1;
    UNROLLED
    for (int j = 0; j < count; ++j) {
      const double v = x[j].value;
      own *= j == i ? 1 : (j < i || x[j].worst == 0 ? v : v + copysign(x[j].allowed() / 2, v));
    }
    slope = i + 1 < count && (same >> (i + 1) & 1) != 0 ? slope + own : own;
    if ((same >> i & 1) == 0) {
      result.inherit(x[i], slope);
    }
  }
  double rounding = relative_rounding(k, k.arithmetic * (count - 1), result.value);
  rounding += count > 2 && rounding != 0 ? k.underflow * growth : 0;
  const bool fits = is_exact<exactness>(k, result.value, Bounded(given)...) &&
                    (count == 2 || others <= 1 || exactness == always_exact);
  // The host's own limit for a square depends on the longest sum, and is no lower than this.
  const bool may_overflow =
      count > 2 ? growth > safe_size : same != 0 && x[0].worst > 0x1p40 * k.arithmetic;
  result.round_by(may_overflow ? infinite : (fits ? 0 : rounding));
  return settled(k, result, 0, Bounded(given)...);
}

INLINE Bounded negative(Bounded a) {
  a.value = -a.value;
  return a;
}

INLINE Bounded absolute(Bounded a) {
  a.value = fabs(a.value);
  return a;
}

INLINE Bounded shift(const Bounded& a) { return Bounded(a.value).inherit(a, 0); }
INLINE Bounded assumed(const Bounded& a) { return a.value; }
INLINE Bounded unknown(const Bounded& a) {
  return shift(a).round_by(a.value != 0 || a.worst != 0 ? infinite : 0);
}

/// `slope` changes fast near `pole`.
INLINE Bounded near_a_pole(const Limits& k, const Bounded& a, double v, double slope, double share,
                           double pole, bool fits = false) {
  const bool is_near = 2.001 * a.allowed() > fabs(a.value - pole);
  const double rounding = is_near ? infinite : (fits ? 0 : relative_rounding(k, share, v));
  return settled(k, Bounded(v).inherit(a, slope).round_by(rounding), pole, a);
}

template <Exactness exactness>
INLINE Bounded reciprocal(const Limits& k, const Bounded& a) {
  const double v = 1 / a.value;
  const bool fits = is_exact<exactness>(k, v, a) && is_power_of_two(a.value);
  return near_a_pole(k, a, v, v * v, k.arithmetic, 0, fits);
}

INLINE Bounded root(const Limits& k, const Bounded& a, double v) {
  return near_a_pole(k, a, v, v / (2 * a.value), k.function, 0);
}

template <Exactness exactness>
INLINE Bounded logarithm_to_two(const Limits& k, const Bounded& a) {
  const double v = is_power_of_two(a.value) ? logb(a.value) + 0 * sqrt(a.value) : log2(a.value);
  const bool fits = is_exact<exactness>(k, v, a) && is_power_of_two(a.value);
  return near_a_pole(k, a, v, 1.4426950408889634 / a.value, k.function, 0, fits);
}

/// `v` is e^(base * a) - less.
template <Exactness exactness>
INLINE Bounded exponential(const Limits& k, const Bounded& a, double v, double base, double less) {
  v = is_finite(a.value) ? at_most(v, 0x1p192) : v;
  const double x = base * a.value;
  const double d = base * a.allowed();
  const bool is_steep = d > 0.499 && -x - d < 128;
  const double size = at_least((v + less) * fabs(x), fabs(v));
  const bool fits = is_exact<exactness>(k, v, a) && is_whole(a.value) && v != 0;
  const double rounding = is_steep ? infinite : (fits ? 0 : k.function * size + k.underflow);
  return settled(k, Bounded(v).inherit(a, base * (v + less)).round_by(rounding), 0, a);
}

/// A function that levels off. Its slope is at most `height * exp(-linear * x - square * x^2)`.
INLINE Bounded fading(const Limits& k, const Bounded& a, double v, double rounding, double height,
                      double linear, double square, double steepest) {
  const double x = at_least(fabs(a.value) - a.allowed() / 2, 0.0);
  const double slope =
      a.worst == 0 ? 0 : at_most(height * exp(-x * (linear + square * x)), steepest);
  return settled(k, Bounded(v).inherit(a, slope).round_by(rounding + 0 * a.value), 0, a);
}

INLINE double logistic(double x) {
  const double decay = exp(-fabs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

INLINE double normal_cdf(double x) { return erfc(x * -0.7071067811865476) / 2; }

INLINE Bounded sigmoid(const Limits& k, const Bounded& a) {
  const double v = logistic(a.value);
  const double rounding = k.function * v * at_least((1 - v) * fabs(a.value), 1.0);
  return fading(k, a, v, rounding + (a.value < -87 ? tiny : 0), 1, 1, 0, 0.25);
}

INLINE Bounded levelling(const Limits& k, const Bounded& a, double v, double height, double linear,
                         double square, double steepest) {
  return fading(k, a, v, relative_rounding(k, k.function, v), height, linear, square, steepest);
}

INLINE Bounded wave(const Limits& k, const Bounded& a, double v, double other) {
  const double slope = at_most(fabs(other) + a.allowed(), 1.0);
  return settled(k, Bounded(v).inherit(a, slope).round_by(relative_rounding(k, k.function, v)), 0,
                 a);
}

INLINE Bounded power(const Limits& k, const Bounded& a, const Bounded& b) {
  const double v = pow(a.value, b.value);
  const double logarithm = a.value == 0 ? 0 : log(fabs(a.value));
  const double of_base = a.worst == 0 ? 0 : b.value / a.value;
  const double relative = a.allowed() * fabs(of_base) + b.allowed() * fabs(logarithm);
  const bool is_wild = 2.001 * a.allowed() > fabs(a.value) || 2.001 * relative > 1 ||
                       (a.value <= 0 && b.worst > 0) || !(fabs(v) < safe_size) ||
                       !is_finite(a.value + b.value);
  const double size = fabs(v) * at_least(fabs(b.value * logarithm), 1.0);
  return Bounded(v)
      .inherit(a, v * of_base)
      .inherit(b, v * logarithm)
      .round_by(is_wild ? infinite : k.function * size + k.underflow);
}

INLINE Bounded larger(const Bounded& a, const Bounded& b) {
  const double v = maximum(a.value, b.value);
  return Bounded(v)
      .inherit(a, a.value == v || v - a.value < a.allowed() ? 1 : 0)
      .inherit(b, b.value == v || v - b.value < b.allowed() ? 1 : 0);
}

INLINE Bounded compared(bool holds, const Bounded& a, const Bounded& b) {
  const double doubt = a.allowed() + b.allowed();
  return Bounded(holds ? 1.0 : 0.0)
      .inherit(a, 0)
      .inherit(b, 0)
      .jump_by(doubt > 0 && doubt >= fabs(a.value - b.value) ? 1 : 0);
}

INLINE Bounded where(const Bounded& condition, const Bounded& a, const Bounded& b) {
  if (condition.worst == 0) {
    Bounded chosen = condition.value != 0 ? a : b;
    chosen.terms = at_least(at_least(a.terms, b.terms), condition.terms);
    return chosen;
  }
  return Bounded(condition.value != 0 ? a.value : b.value)
      .inherit(condition, a.value == b.value ? 0 : a.value - b.value)
      .inherit(a, 1)
      .inherit(b, 1);
}

/// `step` is a function that jumps.
template <class Step>
INLINE Bounded stepped(const Bounded& a, Step step, double largest = safe_size) {
  const double v = step(a.value);
  const double d = a.allowed();
  const double jump = d == 0 ? 0 : at_least(step(a.value + d) - v, v - step(a.value - d));
  const bool is_too_large = fabs(v) + jump > largest && (is_finite(v) || largest < safe_size);
  return Bounded(v).inherit(a, 0).jump_by(is_too_large ? infinite : jump);
}

INLINE Bounded narrowed(Bounded a, double smallest_normal, double epsilon, double largest) {
  const double d = a.allowed();
  const double size = fabs(a.value);
  const bool is_held = a.worst == 0 && rounded(size, smallest_normal, epsilon) == size;
  const double step = epsilon / 2 * at_least(binade_of(size + d / 2), smallest_normal);
  return a.round_by(!is_finite(size) ? 0
                                     : (size + 1.001 * d > largest ? infinite
                                        : is_held                  ? 0
                                                                   : step));
}

/// `result` holds if the operands are exact, and if `is_valid`.
template <class... Operands>
INLINE Bounded if_exact(Bounded result, bool is_valid, const Operands&... x) {
  return result.round_by(is_valid && (... && (Bounded(x).worst == 0)) ? 0 : infinite);
}

INLINE double value_in(const Bounded& x) { return x.value; }

/// The sum, its worst case and variance, the mass of its finite terms, and the count of live ones.
/// The mass is NaN if an input brought a NaN.
INLINE Values<5> term_of_sum(const Bounded& x, bool counts_zeros) {
  const double size = fabs(x.value);
  const bool is_live = counts_zeros || !(size <= tiny * roundoff / 4);
  return values(x.value, x.worst, x.variance, size == infinite ? 0 : size, is_live ? 1.0 : 0.0);
}

template <Exactness exactness>
INLINE bool adds_exactly(const Limits& k, const Values<5>& sum) {
  // Whole terms have a whole sum and mass. The converse may fail, which only lessens the error.
  return exactness == always_exact ||
         (exactness == exact_if_it_fits && k.narrow == 0 && sum[1] == 0 && sum[3] * roundoff <= 1 &&
          is_whole(sum[0]) && is_whole(sum[3]));
}

template <Exactness exactness>
INLINE Bounded summed(const Limits& k, const Values<5>& sum, bool is_for_mean) {
  const double mass = sum[3];
  const double live = sum[4];
  Bounded result = values(sum[0], sum[1], sum[2], at_least(live, 1.0));
  if (is_finite(sum[0]) && mass < safe_size) {
    const bool has_none = live <= 1 || adds_exactly<exactness>(k, sum);
    return result.round_by(
        has_none ? 0 : rounding_of_sum(k, live) * mass + (k.flushes ? live * tiny : 0));
  }
  const bool is_settled = is_nan(mass) || (is_infinite(sum[0]) && mass < safe_size && !is_for_mean);
  result.worst = result.variance = is_settled && !result.is_lost() ? 0 : infinite;
  result.terms = 1;
  return result;
}

/// The maximum, the same with the worst and the likely errors added, and whether a term is lost.
INLINE Values<4> term_of_maximum(const Bounded& x) {
  return values(x.value, x.value + x.worst, x.value + x.allowed() / 2, x.is_lost() ? 1.0 : 0.0);
}

INLINE Bounded maximised(const Values<4>& top) {
  const double deviation = (top[2] - top[0]) / 4;
  return top[3] > 0          ? values(top[0], infinite, infinite, 1)
         : is_finite(top[0]) ? values(top[0], top[1] - top[0], deviation * deviation, 1)
                             : values(top[0], 0, 0, 1);
}

INLINE double factor_of(double exact) { return exact; }
INLINE Values<3> factor_of(const Bounded& x) { return values(x.value, x.worst, x.variance); }

/// Without the errors, of two exact factors: their product, its size, and whether it is live.
INLINE Values<3> term_of_product(double a, double b) {
  return values(a * b, fabs(a) * fabs(b), count_of(a) * count_of(b));
}
INLINE Values<5> term_of_product(const Values<3>& a, double b) {
  const Values<3> plain = term_of_product(a[0], b);
  return values(plain[0], a[1] * fabs(b), a[2] * (b * b), plain[1], plain[2]);
}
INLINE Values<5> term_of_product(double a, const Values<3>& b) { return term_of_product(b, a); }
INLINE Values<5> term_of_product(const Values<3>& a, const Values<3>& b) {
  Values<5> term = term_of_product(a, b[0]);
  term.of[1] += fabs(a[0]) * b[1];
  term.of[2] += a[0] * a[0] * b[2];
  return term;
}

template <Exactness exactness>
INLINE Bounded contracted(const Limits& k, const Values<5>& sum) {
  const double live = sum[4];
  const double rounding = rounding_of_sum(k, live) * sum[3] + live * k.underflow;
  return Bounded(values(sum[0], sum[1], sum[2], at_least(live, 1.0)))
      .round_by(sum[3] < safe_size ? (adds_exactly<exactness>(k, sum) ? 0 : rounding) : infinite);
}
template <Exactness exactness>
INLINE Bounded contracted(const Limits& k, const Values<3>& sum) {
  return contracted<exactness>(k, values(sum[0], 0, 0, sum[1], sum[2]));
}

/// As `expected_of` in oracles/graph/run/screening.cpp.
INLINE Expectation expectation_of(const Limits& k, const Bounded& x, bool may_be_exact,
                                  bool is_rounded, double least_error) {
  const double error = x.allowed();
  const double per_unit = 1 / (at_least(units_of(k, x.terms), 0.5) * roundoff);
  const double scale =
      error == 0 ? (may_be_exact ? 0 : tiny) : at_least((error + least_error) * per_unit, tiny);
  const double exact = is_rounded && error == 0 ? even_at_a_tie(k, x.value) : x.value;
  return unless(x.is_lost(), {exact, scale, x.terms, 1, 0});
}

}  // namespace ulpfuzz::screens
