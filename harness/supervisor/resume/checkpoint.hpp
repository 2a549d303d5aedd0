// The lines that a run adds to its journal for `--resume`, and how they are read back.
#pragma once

#include "harness/supervisor/campaign/track.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"
#include "harness/supervisor/resume/fingerprint.hpp"

namespace ulpfuzz {

/// Everything that one track's later cases, results and findings depend on.
struct Checkpoint {
  double seconds = 0;  ///< The time that the whole run had used.
  SubjectRecords tally;
  Position position;
  TriageNotes triage;
  std::vector<double> shares;  ///< The seconds that its target has had for each kind of work.
};

/// What a journal holds. Only the last checkpoint of each track is kept.
struct SavedRun {
  std::filesystem::path journal;
  Report report;  ///< Includes the findings that were withdrawn.
  std::optional<ResumeFingerprint> fingerprint;
  LoadHistory loads;
  std::map<std::pair<std::string, Dtype>, Checkpoint> checkpoints;

  /// The time that the run had used at its last checkpoint. Later work is repeated, so its time
  /// does not count.
  [[nodiscard]] double seconds() const;
};

void append(Journal& journal, const ResumeFingerprint& fingerprint);
void append(Journal& journal, const Checkpoint& checkpoint);

/// Throws UsageError, naming the line, if the journal is damaged.
SavedRun read_saved_run(const std::filesystem::path& journal);

}  // namespace ulpfuzz
