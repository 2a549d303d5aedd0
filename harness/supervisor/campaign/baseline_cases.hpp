// A gate runs every case that its baseline judged, even if the plan no longer draws that case.
// Otherwise a target could pass by narrowing its domain.
#pragma once

#include "harness/supervisor/campaign/run_context.hpp"

namespace ulpfuzz {

/// A case that the baseline judged, and that now gives no verdict.
struct LostCase {
  const Result* result;  ///< In the baseline.
  std::string line;
  std::string reason;
};

/// Runs the track's cases in the baseline that this gate has not judged yet.
std::vector<LostCase> run_baseline_cases(const RunContext& context, Track& track,
                                         const Report& baseline);

}  // namespace ulpfuzz
