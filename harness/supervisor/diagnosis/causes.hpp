// The experiments that name a cause. Each changes one thing, and gives nothing unless that decides.
// None sees a target's name.
#pragma once

#include "harness/supervisor/diagnosis/lab.hpp"

namespace ulpfuzz {

using Explanation = std::optional<Diagnosis>;

// Of how the work is laid out: structure.cpp.
Explanation by_wave_width(Lab& lab, const Failure& failure);
Explanation by_race(Lab& lab, const Failure& failure);
Explanation by_alignment(Lab& lab, const Failure& failure);
Explanation by_layout(Lab& lab, const Failure& failure);
Explanation by_tail(Lab& lab, const Failure& failure);
/// Names no cause, but says which memory the target reads before it has written it.
Explanation by_stale_memory(Lab& lab, const Failure& failure);
/// Names no cause, but says which attribute the fault needs.
Explanation by_attribute(Lab& lab, const Failure& failure);

// Of the range of the values: ranges.cpp.
Explanation by_subnormals(Lab& lab, const Failure& failure);
Explanation by_special_values(Lab& lab, const Failure& failure);
Explanation by_overflow(Lab& lab, const Failure& failure);

// Of rounding: precision.cpp.
Explanation by_rounding(Lab& lab, const Failure& failure);

// Its experiments on cancellation: cancellation.cpp.
/// The spread is lost beside a large mean.
Explanation by_cancelling_mean(Lab& lab, const Failure& failure);
/// A small result has the absolute error of one near 1.
Explanation by_cancelling_result(Lab& lab, const Failure& failure);

// What those share: kinds.cpp.
inline bool adds_exactly(const Signature& signature) {
  return signature.combination == Combination::sum ||
         signature.combination == Combination::products;
}

/// Whether this shape and layout go wrong even with values that no rounding can hurt much.
bool is_structural(Lab& lab, const Case& test);

/// Whether rounding could be this far off: the error is not gross, or grows to that by degrees.
bool is_of_rounding_size(Lab& lab, const Failure& failure);

/// Whether what the target gave is not finite, or is 0 where that is a gross error.
bool has_left_range(const Lab& lab, const Failure& failure);

/// Whether the error is no larger than cancellation makes it.
bool could_cancel(const Lab& lab, const Failure& failure);

/// Full significands of one sign and a moderate size.
Case with_plain_values(const Case& test, const Signature& signature);

}  // namespace ulpfuzz
