// Finding the size from which a case fails.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// Two cases that differ by one step in one extent, or in one stride.
struct Threshold {
  Case passing;
  Experiment failing;
  bool of_stride = false;
};

/// The most elements that any operand's storage spans.
std::int64_t largest_span(const Case& test);

/// Whether each experiment on the case is so costly that shrinking must make do with few.
bool is_big(const Case& test, const Signature& signature);

/// Scales a case down to an effort. A small view of a huge buffer becomes contiguous.
Case scaled_down_densely(const ExperimentRunner& lab, const Case& test, std::int64_t effort);

/// Bisects the longest extent, or the widest step of a small view of a huge buffer. None if no
/// smaller case passes. `on_smaller` hears of each failure on the way.
std::optional<Threshold> find_threshold(ExperimentRunner& lab, const Experiment& failing,
                                        const std::function<void(const Experiment&)>& on_smaller);

/// Names a limit of indices or of launches, if the threshold lies at one.
Diagnosis explain_threshold(ExperimentRunner& lab, const Threshold& threshold);

}  // namespace ulpfuzz
