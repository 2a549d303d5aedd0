// Resuming a run that was stopped or killed.
//
// A run writes two kinds of extra lines to its journal. The fingerprint (fingerprint.hpp) says what
// the run is. A checkpoint (checkpoint.hpp) says how far one target and dtype has got. `--resume`
// finds the journal, refuses to go on unless the fingerprint still matches, and then restores the
// campaign (campaign_state.cpp) and its results (recorder_state.cpp) from the checkpoints. The work
// since the last checkpoint is done again.
#pragma once

#include "harness/supervisor/resume/checkpoint.hpp"

namespace ulpfuzz {

/// The folder's run, even if another command has set it aside. None if there is nothing to go on
/// from. Throws UsageError for a journal that is damaged, a gate's, or without checkpoints.
std::optional<SavedRun> find_saved_run(const OutFolder& folder);

/// The options as given, with the run's seed if they have none; or the run's own, if those given
/// say only where to run.
Options options_to_resume(const Options& given, const SavedRun& saved);

/// Compares the fingerprints, and then the files that the targets load, for which it runs a few
/// cases. Throws UsageError, naming what differs.
void check_same_run(Session& session, const SavedRun& saved, const ResumeFingerprint& now,
                    const std::vector<TargetDtype>& subjects);

/// The run's notices, and one more if it goes on with another device or driver.
std::vector<Notice> notices_to_resume(const SavedRun& saved, const RunRecord& now);

}  // namespace ulpfuzz
