// What a run writes to its journal so that `--resume` can go on with it.
#pragma once

#include "harness/supervisor/campaign/run_limits.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"
#include "harness/supervisor/resume/fingerprint.hpp"

namespace ulpfuzz {

/// How far a subject has got.
struct Position {
  /// In the order in which a stepwise campaign takes a subject's cases.
  enum class Source { corpus, imported, ordinary, large, other };

  struct Place {
    Source source = Source::other;
    std::int64_t index = 0;

    auto operator<=>(const Place&) const = default;
  };

  struct Stored {
    std::int64_t next = 0;
    std::int64_t ran = 0;  ///< Without those that were skipped, or are of other shards.
  };

  Stored corpus;
  Stored imported;
  Quota quota;
  Quota next;  ///< The index of its next case of each kind.
  std::int64_t ordinary_cases = 0;
  double ordinary_seconds = 0;
  int hangs = 0;
  int large_skips_in_a_row = 0;
  std::int64_t hunted = 0;
  double hunt_seconds = 0;
  std::vector<std::int64_t> postponed;  ///< Costly ordinary cases that wait for the cheap ones.
  std::vector<std::string> refused_variants;  ///< They refused every case, and get no more.
  /// Under `max_shapes`: for each shape's number, the redraw that the target took.
  std::map<std::string, std::int64_t> accepted_shapes;
  Place followed = {Source::corpus};  ///< Other shards' cases before it have been tried.
};

/// All that one subject's later cases, results and findings depend on.
struct Checkpoint {
  double seconds = 0;  ///< Of the run.
  Tally tally;
  Position position;
  TriageNotes triage;
  std::vector<double> shares;  ///< The seconds that its target has had for each kind of work.
};

struct SavedRun {
  std::filesystem::path journal;
  Report report;  ///< With the findings that were withdrawn.
  std::optional<ResumeFingerprint> fingerprint;
  LoadHistory loads;
  std::map<std::pair<std::string, Dtype>, Checkpoint> checkpoints;

  /// What it had used at its last checkpoint. Work that is done again gets its time again.
  [[nodiscard]] double seconds() const;
};

void append(Journal& journal, const ResumeFingerprint& fingerprint);
void append(Journal& journal, const Checkpoint& checkpoint);

/// Throws UsageError, naming the line, if it is damaged.
SavedRun read_saved_run(const std::filesystem::path& journal);

}  // namespace ulpfuzz
