// Times several targets on one case, and judges what they compute while they are timed.
//
// 1. Each target warms up on decoy values, at the addresses of the real inputs.
// 2. The targets take turns, one sample each, on the real values. A drift in clock speed or
//    temperature then affects all of them alike. Each output gets a checksum, and only an output
//    with a new checksum has to be judged.
// 3. Each target is called on the decoy values again.
//
// A target that returns a cached result fails in step 2 or 3. `BenchInputs` holds the shared
// inputs, and a `TimedTarget` holds one target's samples and verdict.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

/// `targets` has an entry for each of the request's `bench_targets`. The reply has a measurement
/// for each target, or a verdict that ended the benchmark early, or neither if it was cancelled.
Reply run_bench_request(const WorkerContext& context, std::span<const LoadedTarget* const> targets,
                        const Case& test, const BenchRequest& bench_request);

/// Whether the targets that are being called will be called again on the same case.
bool is_benchmarking();

}  // namespace ulpfuzz
