// The exact values and scales of the built-in ops, for one element. docs/ops.md has the formulas.
//
// The formulas in oracles/ops/ are the ones of record, and the audit compares these with them.
// Wherever those may excuse an element, these leave it to the host.
#pragma once

#include "oracles/screens/device/bounds.hpp"

namespace ulpfuzz::screens {

INLINE Expectation relative(double exact) { return within(exact, fabs(exact)); }

/// `size` bounds what the textbook method holds on the way.
INLINE Expectation unless_over(double size, const Expectation& e) {
  return unless(!(size <= overflow_limit) && !is_nan(e.exact), e);
}

// Activations.

INLINE double softplus(double x) { return at_least(x, 0.0) + log1p(exp(-fabs(x))); }
INLINE double tanh_gate(double x) {
  return logistic(1.5957691216057308 * x * (1 + 0.044715 * x * x));
}

INLINE double exponential_scale(double x, double exact) {
  return exact == 0 ? 0 : exact * (1 + at_least(-x, 0.0));
}

INLINE double sigmoid_scale(double x, double exact) {
  return exponential_scale(x, exact) + (x < -87 ? tiny / roundoff / 16 : 0);
}

/// At -inf both the limit and NaN are right.
INLINE Expectation gated(double x, double gate, double gate_scale) {
  return unless(x == -infinite, within(x * gate, fabs(x) * gate_scale, 1, 1 + fabs(x)));
}

INLINE Expectation swiglu(double a, double b) {
  const double gate = logistic(a);
  const Expectation silu = gated(a, gate, sigmoid_scale(a, gate));
  return unless(is_infinite(a) || is_infinite(b),
                within(silu.exact * b, silu.scale * fabs(b), 1, 1 + silu.carried * fabs(b)));
}

INLINE double gelu_slope(double x) {
  return normal_cdf(x) + x * 0.3989422804014327 * exp(-x * x / 2);
}

INLINE Expectation gelu_gradient(double x, double slope, double dy) {
  return unless(is_infinite(x) || is_infinite(dy),
                within(dy * slope, 2 * fabs(dy), 1, 1 + fabs(dy)));
}

// Sums. A state has the sum, its mass, the live terms, and those that are not whole.

INLINE Values<4> summand(double x) {
  const double size = fabs(x);
  return values(x, size > 0 && size < infinite ? at_least(size, tiny) : 0, count_of(x),
                is_whole(x) ? 0.0 : 1.0);
}

INLINE Expectation sum_of(double exact, double mass, double live, double fractions) {
  const bool is_exact = (fractions == 0 && mass * roundoff <= 1) || mass == 0;
  return unless(mass > overflow_limit && mass < infinite,
                is_exact ? rounded_once(exact, live) : within(exact, mass, live));
}

INLINE Expectation sum_of(const Values<4>& sum) { return sum_of(sum[0], sum[1], sum[2], sum[3]); }

INLINE Expectation mean_of(const Values<4>& sum, double count) {
  return unless(is_infinite(sum[0]),
                unless_over(sum[1], within(sum[0] / count, sum[1] / count, count)));
}

/// A factor, and its size with a subnormal as the smallest normal number.
INLINE Values<2> matrix_factor(double x, double smallest_normal) {
  return values(x, x == 0 ? 0 : at_least(fabs(x), smallest_normal));
}

INLINE Values<3> matrix_term(const Values<2>& a, const Values<2>& b) {
  return values(a[0] * b[0], a[1] * b[1], count_of(a[1]) * count_of(b[1]));
}

/// Whether a factor rules out an exact case, and whether TF32 may turn it into 0 or an infinity.
INLINE Values<2> oddities_of(double x) {
  const bool is_plain = is_whole(x) && bits_of(x) << 19 == 0;
  return values(is_plain ? 0.0 : 1.0, fabs(x) >= 0x1.ffep127 && is_finite(x) ? 1.0 : 0.0);
}

INLINE Expectation product_of(const Limits& k, const Values<3>& sum, const Values<2>& odd) {
  return unless(odd[1] > 0 && k.step_error > 0, sum_of(sum[0], sum[1], sum[2], odd[0]));
}

// Exponentials. A state has the weights below the top, the terms at the top, the sum of each weight
// times its depth, and the live terms.

INLINE Values<4> exponential_term(double x, double top) {
  const double depth = top - x;
  const double weight = exp(-depth);
  const bool is_top = depth == 0;
  return values(is_top ? 0 : weight, is_top ? 1.0 : 0.0, weight == 0 ? 0 : depth * weight,
                x == -infinite ? 0.0 : 1.0);
}

/// `share` is 1 over the sum of the weights.
INLINE Expectation softmax(double x, double top, double share, const Values<4>& sums) {
  const double depth = top - x;
  const double exact = exp(-depth) * share;
  return within(exact, exact == 0 ? 0 : exact * (depth + (1 + sums[2] * share)), sums[3]);
}

INLINE double log_of(const Values<4>& sums) { return log1p(sums[0] + (sums[1] - 1)); }

INLINE Expectation logarithmic(double exact, double top, double live) {
  return within(exact, 1 + fabs(top) + fabs(exact), live);
}

/// The top, the sum of the other weights, and the live terms.
struct RunningExponentials {
  template <int width>
  static INLINE Values<3> start() {
    return values(-infinite, 0, 0);
  }
  static INLINE Values<3> of(const Values<3>& a, const Values<3>& b) {
    const Values<3> high = b[0] > a[0] ? b : a;
    const Values<3> low = b[0] > a[0] ? a : b;
    const double factor = high[0] == low[0] ? 1 : exp(low[0] - high[0]);
    return values(high[0], high[1] + factor * (1 + low[1]), a[2] + b[2]);
  }
};

/// As `Partial` in oracles/ops/logcumsumexp_gradient.cpp: the top, the sum, its mass, the mass
/// weighted by exponents, the mass of dy, the live terms, and the peak. A term that is not finite
/// makes the peak infinite.
struct RunningGradient {
  template <int width>
  static INLINE Values<7> start() {
    return values(-infinite, 0, 0, 0, 0, 0, -infinite);
  }
  static INLINE Values<7> term(double y, double dy) {
    const double size = fabs(dy);
    return values(size == 0 ? -infinite : -y, dy, size,
                  size == 0 ? 0 : size * (fabs(y) + fabs(log(size))), size, count_of(dy),
                  is_finite(y) && is_finite(dy) ? -y : infinite);
  }
  static INLINE Values<7> of(const Values<7>& a, const Values<7>& b) {
    const double factor = a[0] == b[0] ? 1 : exp(-fabs(a[0] - b[0]));
    const double of_a = b[0] > a[0] ? factor : 1;
    const double of_b = b[0] > a[0] ? 1 : factor;
    return values(maximum(a[0], b[0]), a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b,
                  a[3] * of_a + b[3] * of_b, a[4] + b[4], a[5] + b[5], maximum(a[6], b[6]));
  }
  static INLINE Expectation result(double x, const Values<7>& sum) {
    const double gain = sum[5] == 0 ? 0 * x : exp(x + sum[0]);
    const double scale = gain == 0 ? 0 : gain * (sum[2] * (1 + fabs(x) + fabs(sum[0])) + sum[3]);
    const bool is_in_range = x + sum[6] < 88 && gain * (1 + sum[2]) + sum[4] < overflow_limit &&
                             (sum[5] == 0 ? is_finite(x) : fabs(sum[0]) * roundoff <= 0x1p-14);
    return unless(!is_in_range, within(gain * sum[1], scale + tiny * sum[4], sum[5]));
  }
};

INLINE Values<3> gradient_term(double term) {
  return values(term, term == 0 ? 0 : at_least(fabs(term), tiny), count_of(term));
}

INLINE Expectation softmax_gradient(double y, double dy, const Values<3>& sums) {
  const double size = fabs(dy) + sums[1];
  return unless_over(size * (1 + fabs(y)),
                     within(y * (dy - sums[0]), fabs(y) * size, sums[2], 1 + sums[2]));
}

// Norms.

/// What `Moments` in oracles/ops/norms.cpp knows of a line. Without a mean, `sums` is zeros.
struct Moments {
  double count, mean, size, variance, rstd, largest_rstd, largest_partial;

  INLINE Moments(const Values<2>& sums, double squares, double n, double eps, bool is_centred)
      : count(n),
        mean(sums[0] / n),
        size(sums[1] / n),
        variance(squares / n),
        rstd(1 / sqrt(variance + eps)),
        largest_rstd(size * rstd * 16 * roundoff > 1 ? 1 / sqrt(eps) : rstd),
        largest_partial((is_centred ? 4 : 1) * n * (variance + size * size)) {}

  [[nodiscard]] INLINE double variance_scale() const {
    return variance + size * sqrt(variance) +
           at_most(16 + 2 * count, 0x1p18) * roundoff * size * size;
  }
  [[nodiscard]] INLINE Expectation of_line(double exact, double scale) const {
    return unless_over(largest_partial, within(exact, scale, count));
  }
  [[nodiscard]] INLINE Expectation saved_rstd() const {
    return of_line(rstd, largest_rstd * (1 + largest_rstd * largest_rstd * variance_scale()));
  }

  [[nodiscard]] INLINE Expectation layer_norm(double x, double weight, double bias) const {
    const double k = (size + tiny) * largest_rstd;
    const double z = (x - mean) * rstd;
    const double scale =
        (fabs(x) * largest_rstd + (fabs(z) * (1 + k) + (k + tiny))) * fabs(weight) + fabs(bias);
    const double most = largest_partial + scale + fabs(weight) * (fabs(x) + (fabs(mean) + rstd));
    return unless(most > overflow_limit, within(z * weight + bias, scale, count, 1 + fabs(weight)));
  }

  [[nodiscard]] INLINE Expectation rms_norm(double x, double weight) const {
    const double exact = x * rstd * weight;
    return unless_over(
        largest_partial + fabs(weight) * (fabs(x) + rstd),
        within(exact, fabs(exact) + tiny * (fabs(weight) + rstd), count, 1 + fabs(weight)));
  }
};

/// As in oracles/ops/layer_norm_gradient.cpp.
struct Normalised {
  double r, z, span, scale;

  INLINE Normalised(double x, double mean, double rstd)
      : r(fabs(rstd)), z((x - mean) * rstd), span(fabs(x) + fabs(mean)), scale(span * r + tiny) {}

  /// The sum of g * z, its scale and its size; and the sum of g and its mass.
  [[nodiscard]] INLINE Values<5> term(double g) const {
    return values(g * z, g == 0 ? 0 : (fabs(g) + tiny) * scale + tiny * (1 + r),
                  (1 + fabs(g)) * (1 + span) * (1 + r), g, fabs(g));
  }

  /// `share` is 1 / n.
  [[nodiscard]] INLINE Expectation gradient(double rstd, double dy, double weight,
                                            const Values<5>& sums, double n, double share) const {
    const double g = dy * weight;
    const double inner = fabs(g) + sums[4] * share + scale * (sums[1] * share + tiny) + tiny;
    const double most = (sums[2] + n * (inner + fabs(weight))) * (1 + r) * (1 + r * r);
    return unless(most > overflow_limit,
                  within(rstd * (g - sums[3] * share - z * (sums[0] * share)),
                         r * inner + tiny * (span + n * inner), n));
  }
};

// Attention, as in oracles/ops/attention_row.hpp.

/// One query and one key. `sums` has their product and its mass, and `floor` their own masses.
struct Score {
  double value, scale, coarseness;
  bool is_live;

  INLINE Score(const Values<2>& sums, double floor, bool live, double factor, double depth)
      : value(live ? sums[0] * factor : -infinite),
        scale((sums[1] + tiny * depth) * factor + tiny * floor),
        coarseness((sums[1] + floor) * at_least(factor, 1.0) <= overflow_limit
                       ? (live ? sums[1] * factor * (depth + 16) * roundoff : 0)
                       : infinite),
        is_live(live) {}

  /// The weight, its moment, and whether the key is live.
  [[nodiscard]] INLINE Values<3> weighed(double top) const {
    const double weight = is_live ? exp(value - top) : 0;
    return values(weight, weight == 0 ? 0 : weight * (scale + (top - value)), is_live ? 1.0 : 0.0);
  }
};

INLINE Values<4> attention_term(const Values<3>& key, double v) {
  return values(key[0] * v, key[0] * fabs(v), key[1] * fabs(v), key[2] * fabs(v));
}

/// `tops` has the row's largest score and coarseness, and `keys` the sums of `weighed`.
INLINE bool is_coarse(const Values<2>& tops) { return tops[1] > 0.499 && !is_nan(tops[0]); }

INLINE Expectation attention(const Values<4>& sums, const Values<2>& tops, const Values<3>& keys,
                             double depth) {
  const double share = 1 / keys[0];
  Expectation e =
      within(sums[0] * share, (sums[1] * (1 + keys[1] * share) + sums[2]) * share + tiny * sums[3],
             keys[2] + depth, sums[3]);
  e.narrow_scale = sums[1] * share;
  return unless(is_coarse(tops) || sums[3] > overflow_limit, e);
}

INLINE Expectation attention_logsumexp(const Values<2>& tops, const Values<3>& keys, double depth) {
  const double exact = tops[0] + log(keys[0]);
  return unless(is_coarse(tops), within(exact, 1 + fabs(exact) + fabs(tops[0]) + keys[1] / keys[0],
                                        keys[2] + depth));
}

}  // namespace ulpfuzz::screens
