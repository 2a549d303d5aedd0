// Times the targets of one case in turn, so that whatever drifts meets them all alike.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

/// `targets` are those of the targets. The reply has a measurement for each; or a verdict that
/// ended the benchmark; or neither, if it was cancelled.
Reply run_bench_request(const WorkerContext& context, std::span<const LoadedTarget* const> targets,
                        const Case& test, const BenchRequest& bench_request);

/// Whether the targets that are being called will be called again on the same case.
bool is_benchmarking();

}  // namespace ulpfuzz
