// Telling whether a failure is of a fault that has been diagnosed: the change that made that fault
// go away is made to this case too. What still fails after every cure is another fault.
#pragma once

#include <map>
#include <variant>

#include "harness/supervisor/diagnosis/lab.hpp"

namespace ulpfuzz {

using Faults = std::map<Cause, Diagnosis>;

/// The cause whose cure makes it pass, or what is left of the failure.
std::variant<Cause, Failure> apply_cures(Lab& lab, const Failure& failure, const Faults& faults);

}  // namespace ulpfuzz
