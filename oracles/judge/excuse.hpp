// The rule for an excused element, which the screen and the authority share.
//
// Where the textbook method overflows, a sound kernel need not be right, but it cannot return just
// any number. Its result is within the budget, or is not finite, or is what the infinity becomes in
// the remaining steps. The oracle lists those last values in `Expected::permitted`.
#pragma once

#include "oracles/formula.hpp"
#include "oracles/judge/rule.hpp"

namespace ulpfuzz {

template <class Real>
bool is_excused_at(const Expected<Real>& expected, int i, const Budget& budget) {
  if (expected.excused.empty() || expected.excused[i] == 0) {
    return false;
  }
  return expected.excused[i] == excused_always ||
         (!budget.full_range && (expected.excused[i] != excused_under_steps || budget.steps > 0));
}

/// Gives an excused element the scale of its own value, where its op's scale bounds nothing.
template <class To, class Real>
Truth<To> with_usable_scale(Truth<To> truth, const Expected<Real>& expected, int i,
                            const FloatFormat& compute) {
  if (expected.excused[i] == excused_without_scale || !is_finite(truth.scale)) {
    truth.scale = truth.narrow_scale =
        is_finite(truth.exact) ? at_least<To>(magnitude(truth.exact), compute.smallest_normal())
                               : 0;
  }
  return truth;
}

/// Whether an excused element may be `got`, even if that is beyond its budget.
template <class To, class Real>
bool is_permitted(const Rule& rule, double got, const Truth<To>& truth,
                  const Expected<Real>& expected, int i) {
  // A conversion to fp8 may turn an infinity into the largest value.
  if (!std::isfinite(got) || (rule.output().width == 8 && std::abs(got) == rule.output().largest)) {
    return true;
  }
  if (expected.permitted.empty()) {
    return false;
  }
  // A permitted value is computed and rounded as any result is, so it gets the same allowance.
  return std::ranges::any_of(expected.permitted[i].intervals(), [&](const auto& interval) {
    const auto nearest = static_cast<To>(interval.nearest_to(got));
    const To scale = at_least<To>(magnitude(nearest), rule.compute().smallest_normal());
    const Truth<To> other{.exact = nearest,
                          .scale = scale,
                          .carried = is_finite(truth.carried) ? truth.carried : 1,
                          .alternative = nearest,
                          .terms = truth.terms,
                          .narrow_scale = scale};
    return rule.assess(got, other, Reading::lenient).right;
  });
}

/// Whether `got` is what a conversion gives for a float that the integer cannot hold. Processors
/// saturate, wrap, or give 0 or the least value, and may do so in a wider integer that is then cut.
inline bool is_failed_conversion(Dtype dtype, std::uint64_t got, std::int64_t wrapped) {
  const std::uint64_t sign = 1ULL << (8 * bytes_of(dtype) - 1);
  const bool is_signed = dtype != Dtype::u8;
  const auto is = [&](std::uint64_t bits) {
    return wrap_integer(dtype, got) == wrap_integer(dtype, bits);
  };
  return is(wrapped) || is(0) || is(~0ULL) || (is_signed && (is(sign) || is(sign - 1)));
}

}  // namespace ulpfuzz
