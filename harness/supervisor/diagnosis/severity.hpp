// Ranks a failure by its harm. It takes a rerun or two, and not the cause. docs/causes.md has the
// rule.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

Severity severity_of(ExperimentRunner& lab, const Experiment& failing);

/// The same for a failure that the fault's intervention explains. A fitted model can show that an
/// error is mere rounding where the plausible one does not.
Severity severity_of(ExperimentRunner& lab, const Experiment& failing, const Diagnosis& fault);

/// Whether the largest error is small beside the largest result.
bool is_small(const Verdict& verdict);

}  // namespace ulpfuzz
