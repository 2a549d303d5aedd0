// The experiments that name a cause. Each changes one thing, and gives nothing unless that decides.
// None sees a target's name.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

using Explanation = std::optional<Diagnosis>;

// Of how the work is laid out: structure.cpp.
Explanation by_wave_width(ExperimentRunner& lab, const Failure& failure);
Explanation by_race(ExperimentRunner& lab, const Failure& failure);
/// With enough threads a race is lost in every order, but by another amount in each.
bool varies_with_the_order(ExperimentRunner& lab, const Failure& failure);
/// For such a race, once stale memory is ruled out.
Explanation by_varying_error(ExperimentRunner& lab, const Failure& failure);
Explanation by_alignment(ExperimentRunner& lab, const Failure& failure);
Explanation by_layout(ExperimentRunner& lab, const Failure& failure);
Explanation by_tail(ExperimentRunner& lab, const Failure& failure);
/// Names no cause, but says which memory the target reads before it has written it.
Explanation by_stale_memory(ExperimentRunner& lab, const Failure& failure);
/// Names no cause, but says which attribute the fault needs.
Explanation by_attribute(ExperimentRunner& lab, const Failure& failure);

// Of the range of the values: ranges.cpp.
Explanation by_subnormals(ExperimentRunner& lab, const Failure& failure);
Explanation by_special_values(ExperimentRunner& lab, const Failure& failure);
Explanation by_overflow(ExperimentRunner& lab, const Failure& failure);

// Of rounding: rounding.cpp.
Explanation by_rounding(ExperimentRunner& lab, const Failure& failure);
/// A running value in f16 lacks range as well as bits, and that is one fault.
Explanation by_range_of_accumulator(ExperimentRunner& lab, const Failure& failure);

// Its experiments on the number of bits: drift.cpp and precision.cpp.
/// Short lines are right, and long ones drift.
Explanation by_drift(ExperimentRunner& lab, const Failure& failure);
/// Even a few ordinary values lose bits.
Explanation by_few_bits(ExperimentRunner& lab, const Failure& failure);

// Its experiments on cancellation: cancellation.cpp.
/// Whether the error is no larger than cancellation makes it.
bool could_cancel(const ExperimentRunner& lab, const Failure& failure);
/// The spread is lost beside a large mean.
Explanation by_cancelling_mean(ExperimentRunner& lab, const Failure& failure);
/// A small result has the absolute error of one near 1.
Explanation by_cancelling_result(ExperimentRunner& lab, const Failure& failure);

// What those share: kinds.cpp and needles.cpp.
inline bool adds_exactly(const Signature& signature) {
  return signature.combination == Combination::sum ||
         signature.combination == Combination::products;
}

inline bool takes_moments(const Signature& signature) {
  return signature.combination == Combination::moments;
}

/// Whether this shape and layout go wrong even with values that no rounding can hurt much.
bool is_structural(ExperimentRunner& lab, const Case& test);

/// Whether rounding could be this far off: the error is not gross, or grows to that by degrees.
bool is_of_rounding_size(ExperimentRunner& lab, const Failure& failure);

/// False if rounding the terms of a sum to the bits of this `reduced_precision` cannot explain it.
bool is_within_its_bits(const ExperimentRunner& lab, const Failure& failure,
                        const Diagnosis& fault);

/// Whether a sum overflows or vanishes far short of the ends of f32, and does not with other terms.
bool leaves_range_of_half(ExperimentRunner& lab, const Failure& failure);

/// A result that is off is on the wrong side of the largest number now and then. For such a
/// failure, the same case with smaller terms, if that is merely inaccurate.
std::optional<Failure> away_from_the_edge(ExperimentRunner& lab, const Failure& failure);

/// Rounding to `bits` makes 0 of a tiny subnormal, and 0 times infinity is NaN. For such a failure,
/// the same case with subnormals that survive, if that passes or is merely inaccurate.
std::optional<Case> with_no_input_lost(ExperimentRunner& lab, const Failure& failure, int bits);

/// Whether a line of ordinary values is so long that its sum overflows, and smaller ones do not.
bool overflows_by_its_length(ExperimentRunner& lab, const Failure& failure);

/// Whether what the target gave is not finite, or is 0 where that is a gross error.
bool has_left_range(const ExperimentRunner& lab, const Failure& failure);

/// The line behind the worst element by itself, in literal values, if it is short and fails so too.
/// Drawn values do not stay the same ones when their range is changed.
std::optional<Failure> worst_alone(ExperimentRunner& lab, const Failure& failure);

/// The same failure with the largest numbers for its infinities, if they only stood for those.
std::optional<Failure> with_finite_values(ExperimentRunner& lab, const Failure& failure);

/// Whether rounding cannot make a result depend on the order of the threads.
inline bool only_picks(const Signature& signature) {
  return signature.combination == Combination::maximum && !signature.has_other_steps;
}

/// Full significands of one sign and a moderate size.
Case with_plain_values(const Case& test, const Signature& signature);

}  // namespace ulpfuzz
