// Shows what a fault does to a case like those of a real model. The smallest case shows where the
// fault is, but its author may well dismiss it.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// Enlarges the simplest case. It gives that case usual values, or else those of a failure in
/// `met`, or a large mean, or its own: the first that fail with this severity and are of the same
/// fault.
Harm measure_harm(ExperimentRunner& lab, const Experiment& simplest, const std::vector<Case>& met,
                  Severity severity, const std::function<bool(const Experiment&)>& is_same_fault);

}  // namespace ulpfuzz
