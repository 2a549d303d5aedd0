// Fitted models of rounding: the same output is judged again, as if the kernel rounded to p bits.
//
// A small error alone proves no rounding, since one lost term in a long sum is small too. So a
// model is fitted to probes with plain values, and not to the failure. And their errors must be
// noisy: that of a wrong formula stays the same when the inputs move a little.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// "A few" roundings. A product of two truncated factors is off by four.
inline constexpr double few = 4;
/// Most failures are within this factor of the worst error of the probes.
inline constexpr double close_margin = 2.25;

/// What a sound kernel that is merely coarse may do: a few roundings to the narrowest of its
/// operands' formats and TF32. That covers the fast intrinsics too.
Rounding plausible_rounding(const ExperimentRunner& lab, const Case& test);
Rounding one_rounding(const ExperimentRunner& lab, const Case& test);

/// The experiment with these roundings allowed, unless it allows more already.
Experiment under(const Experiment& experiment, const Rounding& rounding);

bool adds_its_terms(const Signature& signature);

/// Whether the budget's own `steps` would explain the failure if they applied to the inputs.
bool magnifies_own_roundings(ExperimentRunner& lab, const Experiment& failing);

/// Whether the failure is beyond a few roundings to bf16, and so beyond any model of a few terms.
bool is_gross(ExperimentRunner& lab, const Experiment& failing);

/// Whether a failure has a steady error, which not even one rounded constant explains.
bool is_systematic(ExperimentRunner& lab, const Experiment& experiment);

/// A `reduced_precision` or a `narrow_accumulator` that the target has, in cases like this one.
std::optional<Diagnosis> measure_rounding(ExperimentRunner& lab, const Experiment& like);

/// That, with the range of its format. If none is measured, a model of the budget's own roundings.
std::optional<Diagnosis> fit_rounding(ExperimentRunner& lab, const Experiment& failing);

/// What an intervention made of a failure.
struct Attempt {
  Experiment experiment;  ///< The one that passes, or else what is left of the failure.
  bool explains = false;
};

Attempt allow_rounding(ExperimentRunner& lab, const Experiment& failing, const Diagnosis& fault);

}  // namespace ulpfuzz
