// The hunt for the worst error, as part of a timed run. `Hunt`, in generators/mutate, keeps the
// passing cases with the largest errors and mutates them. These functions run the mutants.
#pragma once

#include "harness/supervisor/campaign/run_context.hpp"

namespace ulpfuzz {

/// Gives the track a new `Hunt`, if the run has a time limit and a plan. A run that is limited only
/// by `--cases` has no hunt, because the mutants depend on timing.
void start_hunt(Track& track, const RunLimits& limits);

/// A track gets no more mutants than planned cases. After a mild finding the hunt goes on, for a
/// graver one. It ends with a finding that is `wrong`.
bool is_due_for_a_hunt(const RunContext& context, const Track& track);

/// Runs one small batch of mutants.
void run_mutants(const RunContext& context, Track& track);

}  // namespace ulpfuzz
