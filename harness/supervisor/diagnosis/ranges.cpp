// Causes that lie at the ends of the range of values.
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

/// Other faults lose a tiny result as a flush does, but not only that.
bool loses_normal_values(ExperimentRunner& lab, const Case& test) {
  const Signature& signature = lab.signature();
  const auto fails_between = [&](double low, double high) {
    return lab.fails(with_values(test, signature, {Pattern::uniform, {low, high}},
                                 {Pattern::uniform, {0.5, 1}}));
  };
  if (fails_between(0.5, 1)) {
    return true;
  }
  // A maximum may start from the least normal number.
  if (signature.combination != Combination::none) {
    return only_picks(signature) && fails_between(-1, -0.5);
  }
  // With too few bits, or by cancellation, small values or a whole tail are lost.
  const double small = std::min(std::ldexp(format_of(test.dtype()).smallest_normal(), 30), 0.25);
  return fails_between(small, 2 * small) || fails_between(-2 * small, -small) ||
         (largest_magnitude(test) >= 8 &&
          lab.fails(with_magnitudes_halved(test, lab.signature(), 1), {.flushing = true}));
}

/// Whether subnormal terms come through a line. Then it was by rounding or an underflow on the way
/// that one was lost.
bool keeps_subnormals(ExperimentRunner& lab, const Case& test) {
  const Signature& signature = lab.signature();
  const bool has_powers = signature.combination == Combination::exponentials;
  if (signature.has_other_steps || (signature.combination != Combination::sum && !has_powers)) {
    return false;
  }
  const double tiny = format_of(test.dtype()).smallest_normal() / 4;
  const Values inputs = {Pattern::constant, {tiny}};
  const Values powers = {Pattern::constant, {std::log(tiny)}, {{0, 0, 0}}};
  const auto loses_them = [&](const Case& shaped) {
    const Values ones = {Pattern::constant, {1}};
    return lab.fails(with_values(shaped, signature, inputs, ones)) ||
           (has_powers && lab.fails(with_values(shaped, signature, powers, ones)));
  };
  return !loses_them(test) && !loses_them(with_terms(test, signature, lab.domain(), 2));
}

}  // namespace

bool has_left_range(const ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (verdict.outcome != Outcome::fail || verdict.symptom > Symptom::non_finite || !verdict.worst ||
      is_integer(test.outputs[0].dtype)) {
    return false;
  }
  const double got = std::strtod(verdict.worst->got.decimal.c_str(), nullptr);
  return !std::isfinite(got) ||
         (got == 0 && lab.loss(test, verdict) >= ExperimentRunner::gross_loss);
}

bool overflows_by_its_length(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (verdict.symptom != Symptom::non_finite || !has_left_range(lab, failure) ||
      largest_magnitude(test) >= 8 || has_special_values(test) ||
      term_count(test, lab.signature()) < 1 << 10) {
    return false;
  }
  return lab.passes(with_smaller_terms(test, lab.signature()));
}

Explanation by_subnormals(ExperimentRunner& lab, const Failure& failure) {
  const bool is_of_values = failure.verdict.symptom <= Symptom::non_finite;
  if (!is_of_values || !lab.passes(failure.test, {.flushing = true})) {
    return std::nullopt;
  }
  if (loses_normal_values(lab, failure.test) || keeps_subnormals(lab, failure.test)) {
    return std::nullopt;
  }
  if (const Case raised = with_subnormals_raised(failure.test);
      failure.verdict.symptom == Symptom::non_finite && lab.passes(raised)) {
    return Diagnosis{Cause::value_overflow,
                     "an intermediate value leaves its range, as a reciprocal does: it fails with "
                     "tiny subnormal inputs, and passes with the largest",
                     lab.line(raised)};
  }
  return Diagnosis{Cause::flush_to_zero,
                   "the result is right if subnormal numbers are taken as zero"};
}

Explanation by_special_values(ExperimentRunner& lab, const Failure& failure) {
  const Case& test = failure.test;
  if (lab.subject().budget.signed_zeros && lab.passes(test, {.unsigned_zeros = true})) {
    return Diagnosis{Cause::special_values, "only the sign of a zero is wrong"};
  }
  const Case ordinary = without_special_values(test);
  const bool is_drawn = std::ranges::any_of(test.inputs, [](const Operand& input) {
    return input.values.pattern == Pattern::bits && !is_integer(input.dtype);
  });
  if (!has_special_values(test) || is_drawn || !lab.passes(ordinary) ||
      lab.fails(with_finite_extremes(test)) || is_structural(lab, test)) {
    return std::nullopt;
  }
  // An infinity that meets an overflow of the other sign gives NaN, through no fault of its own.
  if (const double largest = largest_magnitude(test);
      largest >= 8 &&
      lab.passes(with_magnitudes_halved(test, lab.signature(), std::ilogb(largest)))) {
    return std::nullopt;
  }
  return Diagnosis{Cause::special_values,
                   "it passes with ordinary numbers for NaN and the infinities",
                   lab.line(ordinary)};
}

// Halving is exact, so it leaves rounding and cancellation as they were. An overflow ends at once,
// where an error that grows with the argument fades.
Explanation by_overflow(ExperimentRunner& lab, const Failure& failure) {
  if (overflows_by_its_length(lab, failure)) {
    return Diagnosis{Cause::value_overflow,
                     "an intermediate value leaves its range: it fails with a line this long, and "
                     "passes with terms 256 times smaller",
                     lab.line(with_smaller_terms(failure.test, lab.signature()))};
  }
  const Case test = worst_alone(lab, failure).value_or(failure).test;
  const double largest = largest_magnitude(test);
  const auto halved = [&](int times) {
    return with_magnitudes_halved(test, lab.signature(), times);
  };
  if (largest < 8 || failure.verdict.symptom > Symptom::non_finite) {
    return std::nullopt;
  }
  int failing = 0;
  int passing = std::ilogb(largest);
  if (!lab.passes(halved(passing))) {
    return std::nullopt;
  }
  while (passing - failing > 1) {
    const int middle = (failing + passing) / 2;
    (lab.passes(halved(middle)) ? passing : failing) = middle;
  }
  const auto leaves_range = [&](const Case& one) {
    return has_left_range(lab, {one, lab.run(one)});
  };
  // On its way to 0, a value first loses bits among the subnormals.
  const Case doubled = with_magnitudes_halved(test, lab.signature(), failing - 1);
  if (!leaves_range(halved(failing)) && !leaves_range(doubled)) {
    return std::nullopt;
  }
  // A 0 may also be a root that a rounded argument hits. An overflow goes on past it.
  const Case left = leaves_range(halved(failing)) ? halved(failing) : doubled;
  const Case beyond = with_literals_scaled(left, 1 + 1.0 / 64);
  if (lab.run(left).symptom == Symptom::inaccurate && !has_special_values(beyond) &&
      !lab.fails_grossly(beyond)) {
    return std::nullopt;
  }
  return Diagnosis{Cause::value_overflow,
                   fmt::format("an intermediate value leaves its range: it fails with inputs up to "
                               "{:.4g} in size, and passes with those halved",
                               largest_magnitude(halved(failing))),
                   lab.line(halved(passing))};
}

}  // namespace ulpfuzz
