// Diagnosis in a fixed order, so that a run with no time limit always gives the same findings.
//
// Which finding a failure joins depends on the failures before it. So a stepwise run diagnoses each
// track's failures one at a time, in the order of the cases. A shard has only some of the cases.
// Before it diagnoses a failure of its own, it runs the other shards' earlier cases too, and
// diagnoses their failures without counting them. Only tracks that fail pay for this.
#pragma once

#include "harness/supervisor/campaign/run_context.hpp"

namespace ulpfuzz {

/// Diagnoses the track's `undiagnosed` failures to the end. A timed run has none.
void diagnose_in_order(const RunContext& context, Track& track);

}  // namespace ulpfuzz
