// Runs one case in the worker, and returns its verdict.
//
// A trial lays the operands out between fences, fills them, and calls the target. It then checks
// that the canaries and inputs are unchanged, and has the oracle judge the outputs. A second call,
// with the buffers against the other fence and with another poison, finds stray accesses on that
// side and unwritten elements. Some cases get further calls, which look for work on the wrong
// stream and for results that were cached.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

/// Returns a case with the same shapes and layouts, but with default values from another seed.
Case with_other_values(Case test, const Signature& signature);

/// The reply says if the device was lost on the way, and has no verdict if the case was cancelled.
Reply run_trial(const WorkerContext& context, const LoadedTarget& target, const Case& test,
                const TrialOptions& order);

/// The checks for cached results and wrong streams cost further calls. Such faults show in almost
/// any case, so only one case in eight gets the checks. The choice depends on the seed, so that a
/// replay makes the same calls. Seed 0 is chosen, so a case keeps these checks when shrinking sets
/// its seed to 0.
inline bool gets_more_calls(const Case& test) { return test.seed % 8 == 0; }

/// A case with a larger operand gets no call with other values, because the result of that call may
/// have to be judged too.
inline constexpr std::int64_t most_elements_for_other_values = 1 << 16;

/// For a case whose two calls gave different bits.
void mark_unrepeatable(Verdict& verdict, const TrialOptions& order);

}  // namespace ulpfuzz
