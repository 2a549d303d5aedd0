// The merge gate. commands/gate.cpp runs a campaign with a fixed seed, and then these checks in
// order. Each adds notices to the report, and the notices decide the exit code. docs/gate.md lists
// them.
#pragma once

#include "harness/supervisor/campaign/campaign.hpp"

namespace ulpfuzz {

/// Returns notices for what should have run and did not, and for `[[known]]` entries that no longer
/// match a failure.
std::vector<Notice> check_requirements(const Session& session, const Recorder& recorder,
                                       const Report& report, const Corpus& corpus,
                                       const std::vector<UnrunCase>& unrun);

/// Times `bench`'s usual cases, or the imported ones, and those of the baseline.
void time_targets(Session& session, Recorder& recorder, const Imported& imported,
                  const std::optional<Report>& baseline);

/// Returns notices for what the baseline judged and this gate did not, unless `[[dropped]]` or the
/// command line excludes it.
std::vector<Notice> check_lost_coverage(const Session& session, const Report& baseline,
                                        const Report& report, const std::vector<LostCase>& lost);

/// Records the comparison, and a notice for each thing that got worse.
void hold_to_baseline(Session& session, Recorder& recorder, const Report& baseline);

}  // namespace ulpfuzz
