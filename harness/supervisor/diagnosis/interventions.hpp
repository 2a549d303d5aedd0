// Telling whether a failure is of a fault that has been diagnosed: the change that made that fault
// go away is made to this case too. What still fails after every cure is another fault.
#pragma once

#include <map>
#include <variant>

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

using Faults = std::map<Cause, Diagnosis>;

/// The cause whose cure makes it pass, or what is left of the failure.
std::variant<Cause, Failure> apply_interventions(ExperimentRunner& lab, const Failure& failure,
                                                 const Faults& faults);

/// A shape at which terms are lost gets NaN and the infinities wrong too. For such a failure, the
/// same case with ordinary values.
std::optional<Failure> as_a_mere_error(ExperimentRunner& lab, const Failure& failure);

}  // namespace ulpfuzz
