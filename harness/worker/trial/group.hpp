// Runs many small cases together, so that they share the waits for the device.
//
// A group makes the calls that a `Trial` makes, with the same fences, poison and canaries. But it
// fills the buffers of all its cases in one launch, calls the target on one case after another, and
// inspects them in one launch. The other cores judge the first results while the later calls run.
//
// A group can only pass a case. Whatever else it sees, that case runs again alone.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/thread_pool.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

struct GroupOutcome {
  struct OfCase {
    std::optional<Verdict> pass;
    std::optional<Verdict> failure;  ///< It counts only if the case then passes alone.
  };

  std::vector<OfCase> cases;
  std::size_t regions_for_a_case = 0;  ///< The most that one took for its operands and workspace.
  std::size_t blocks_for_a_call = 0;   ///< What a framework allocated, on average.
  bool waits_for_its_stream = false;   ///< So only one case at a time can have late inputs.
};

/// The buffers borrow `regions`. The heap gets `blocks_for_a_call` ready. Throws DeviceFault,
/// Interrupted and std::bad_alloc.
GroupOutcome run_group(const WorkerContext& context, ThreadPool& pool, Arena::Regions& regions,
                       const LoadedTarget& target, std::span<const Case> cases,
                       const TrialOptions& order, std::size_t blocks_for_a_call);

}  // namespace ulpfuzz
