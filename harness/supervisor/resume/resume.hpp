// Resuming a run that was stopped or killed.
//
// A run writes three kinds of extra lines to its journal:
//
//     terms        the fingerprint, which says what the run is (fingerprint.hpp)
//     loads        sample cases that show which files the targets load (code_check.hpp)
//     checkpoint   how far one target and dtype has got (checkpoint.hpp)
//
// `--resume` finds the journal, and refuses to continue unless the first two still match. Then
// `Checkpointer` restores the campaign. The work since the last checkpoint is done again.
#pragma once

#include "harness/supervisor/resume/checkpoint.hpp"

namespace ulpfuzz {

/// Returns the folder's run, even if another command has moved it aside, or nothing if there is no
/// run to resume. Throws UsageError if the journal is damaged, is a gate's, or has no checkpoints.
std::optional<SavedRun> find_saved_run(const OutFolder& folder);

/// Returns the saved run's options if the given options say only where to run. Otherwise returns
/// the given options, with the saved seed if they have none.
Options options_to_resume(const Options& given, const SavedRun& saved);

/// Compares the fingerprints, and then the files that the targets load, for which it runs a few
/// cases. Throws UsageError, naming what differs.
void check_same_run(Session& session, const SavedRun& saved, const ResumeFingerprint& now,
                    const std::vector<TargetDtype>& subjects);

/// Gives the new run the saved run's command, start, time used and loaded files.
void continue_record(Session& session, const SavedRun& saved, RunRecord& run);

/// Returns the saved run's notices, and adds one if the device or the driver has changed.
std::vector<Notice> notices_to_resume(const SavedRun& saved, const RunRecord& now);

}  // namespace ulpfuzz
