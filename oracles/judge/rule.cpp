#include "oracles/judge/rule.hpp"

#include <algorithm>
#include <limits>

#include "oracles/evaluate/reader.hpp"

namespace ulpfuzz {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

constexpr Assessment class_mismatch = {
    false, true, {unbounded, unbounded, unbounded, unbounded, unbounded}, 0};

/// A bound on a screen's own error, over the scale. Chains of additions within a tile have at most
/// 2^10 links and longer ones are compensated, which leaves 2^3 (double) or 2^2 for the rest.
template <class Real>
constexpr double screen_error = std::is_same_v<Real, double> ? 0x1p-40 : 0x1p-52;

FloatFormat narrow_format(Narrow narrow, Dtype output) {
  constexpr std::array dtypes = {Dtype::f16, Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2};
  if (narrow == Narrow::output) {
    return format_of(output);
  }
  // TF32 has the fraction of f16.
  return format_of(dtypes.at(std::max(static_cast<int>(narrow) - int(Narrow::f16), 0)));
}

}  // namespace

Rule::Rule(const Budget& budget, Dtype output)
    : budget_(budget),
      output_(format_of(output)),
      compute_(compute_format(output)),
      top_binade_(power_of_two(output_.max_exponent)) {
  // Just short of 1, so that a value that the output holds has to stay as it is.
  budget_.ulps = std::max(budget.ulps, budget.stochastic ? 1 - 0x1p-30 : 0);
  const FloatFormat narrow = narrow_format(budget.narrow, output);
  step_error_ = budget.steps * narrow.roundoff();
  narrow_tiny_ = budget.narrow == Narrow::tf32 ? 0 : narrow.smallest_normal();
}

double Rule::units(double terms) const {
  double growth = 0;
  if (budget_.growth == Growth::log) {
    growth = std::log2(std::max(terms, 1.0));
  } else if (budget_.growth == Growth::sqrt) {
    growth = std::sqrt(terms);
  } else if (budget_.growth == Growth::linear) {
    growth = 2 * terms;
  }
  return std::min(budget_.slack + growth, most_units);
}

/// Whether `got` is what a result of the sign of `exact` overflows to. Conversions to fp8 differ:
/// some give NaN, and some the largest value.
template <class Real>
bool Rule::is_overflow(double got, Real exact) const {
  const bool same_sign = std::signbit(got) == std::signbit(exact);
  if (output_.width == 8 && (std::isnan(got) || (same_sign && std::abs(got) == output_.largest))) {
    return std::isnan(got) || std::abs(exact) > output_.largest;
  }
  return same_sign && std::isinf(got);
}

template <class Real>
Assessment Rule::measure(double got, const Truth<Real>& truth, Reading reading) const {
  const Real size = std::abs(truth.exact);
  const bool rounded_once = truth.scale == 0;
  Real binade = size;
  if (!rounded_once && reading != Reading::literal) {
    binade *= reading == Reading::harsh ? 1 - binade_doubt : 1 + binade_doubt;
  }
  const Real ulp = spacing(binade);
  const bool overflowed = !std::isfinite(got);
  const Real value = overflowed ? std::copysign(beyond<Real>(), truth.exact) : Real(got);
  const Real error = std::abs((value - truth.exact) - truth.residue);

  // Just below a power of two, half the spacing above would admit the wrong neighbour.
  const Real rounding = rounded_once && std::abs(value) < size ? spacing(size - ulp / 4) : ulp;
  Real allowed = budget_.ulps * rounding +
                 noise<Real>(truth.scale, truth.narrow_scale, truth.carried, units(truth.terms));
  if (budget_.flush_subnormals && !rounded_once) {
    allowed += compute_.smallest_normal() * truth.terms * truth.carried;
  }
  allowed = capped(allowed, ulp, size);
  const Real doubt = reading == Reading::lenient ? screen_error<Real> * truth.scale : 0;

  Assessment result{.right = error <= allowed + doubt, .allowed = static_cast<double>(allowed)};
  if (overflowed || size >= beyond<Real>()) {
    if (!result.right) {
      return class_mismatch;
    }
  } else if (!result.right && budget_.flush_subnormals && got == 0 &&
             size < output_.smallest_normal() + allowed) {
    result.right = true;
  } else if (error > 0) {
    const Real scale = rounded_once ? std::max(size, std::abs(value)) : truth.scale;
    const Real unit = compute_.roundoff() * std::max<Real>(scale, compute_.smallest_normal());
    result.errors = {static_cast<double>(error / ulp),
                     static_cast<double>(error / relative_base(size)), static_cast<double>(error),
                     static_cast<double>(error / allowed),
                     static_cast<double>(std::max<Real>(error - ulp / 2, 0) / unit)};
  }
  return result;
}

template <class Real>
Assessment Rule::assess(double got, const Truth<Real>& truth, Reading reading) const {
  const auto same_class = [&](Real exact) {
    return std::isnan(exact) ? std::isnan(got)
                             : std::abs(exact) >= beyond<Real>() && is_overflow(got, exact);
  };
  if (budget_.signed_zeros && got == 0 && truth.exact == 0 &&
      std::signbit(got) != std::signbit(truth.exact)) {
    return {.right = false, .errors = {.budget_used = unbounded}};
  }
  if (same_class(truth.exact) || same_class(truth.alternative) ||
      (got == truth.alternative && truth.residue == 0)) {
    return {};
  }
  if (!std::isfinite(truth.exact) || (!std::isfinite(got) && !is_overflow(got, truth.exact))) {
    return class_mismatch;
  }
  if (std::isfinite(got) && is_overflow(got, truth.exact)) {
    return {};
  }
  return measure(got, truth, reading);
}

template Assessment Rule::assess(double, const Truth<double>&, Reading) const;
template Assessment Rule::assess(double, const Truth<long double>&, Reading) const;

Assessment assess_integer(std::int64_t got, std::int64_t exact) {
  if (got == exact) {
    return {};
  }
  const auto error = static_cast<double>(std::abs(static_cast<long double>(got) - exact));
  const double base = std::max(std::abs(static_cast<double>(exact)), 1.0);
  return {.right = false, .errors = {error, error / base, error, unbounded, unbounded}};
}

}  // namespace ulpfuzz
