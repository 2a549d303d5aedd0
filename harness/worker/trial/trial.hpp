// The way of one case through a worker: fill, run the target, inspect, judge.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

/// The same shapes and layouts, with default values from another seed.
Case with_other_values(Case test);

/// The reply says if the device was lost on the way, and has no verdict if the case was cancelled.
Reply run_trial(const WorkerContext& context, const LoadedTarget& target, const Case& test,
                const TrialOptions& order);

}  // namespace ulpfuzz
