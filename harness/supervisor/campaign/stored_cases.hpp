// Runs the cases of the corpus and of `--cases-from`, which come before the plan.
//
// The cases of all targets come in one list. Each track collects its small cases into batches, and
// runs the others alone. A stored case that gives no verdict is always warned of, and a gate needs
// to know of each such case in the corpus.
#pragma once

#include <functional>

#include "harness/supervisor/campaign/case_runner.hpp"

namespace ulpfuzz {

/// A case of the corpus that gave no verdict.
struct UnrunCase {
  const StoredCase* stored;
  std::string reason;
};

class StoredCaseRunner {
 public:
  /// `source` is `corpus` or `imported`. `end_step` is called after each batch or single case.
  StoredCaseRunner(const RunContext& context, std::vector<Track>& tracks, CaseSource source,
                   std::function<void(Track&)> end_step)
      : context_(context),
        runner_(context),
        tracks_(tracks),
        source_(source),
        end_step_(std::move(end_step)) {}

  /// The cases have to outlive the tracks.
  void run(const std::vector<StoredCase>& cases);

  [[nodiscard]] const std::vector<UnrunCase>& unrun() const { return unrun_; }

 private:
  [[nodiscard]] Position::Stored& progress_of(Track& track) const;
  void add(Track& track, const StoredCase& stored);
  void note_without_track(const StoredCase& stored, const std::vector<const TargetInfo*>& selected);
  void run_batch(Track& track);
  /// No verdict means that the deadline or an interrupt came first.
  void record(Track& track, CasePlace place, std::optional<Verdict> verdict);
  void note_skipped(const StoredCase& stored, const Verdict& skip);
  void print_summary(std::size_t all_cases) const;

  const RunContext& context_;
  CaseRunner runner_;
  std::vector<Track>& tracks_;
  CaseSource source_;
  std::function<void(Track&)> end_step_;
  std::map<const Track*, std::vector<CasePlace>> batches_;
  std::vector<const StoredCase*> of_unloaded_targets_;
  std::vector<UnrunCase> unrun_;
};

/// Returns a skip for a large stored case if large cases are off. A large case of the corpus runs
/// even on the cpu device, unless the user gave `--large off`.
std::optional<Verdict> skip_if_large_is_off(const RunContext& context, const Case& test,
                                            CaseSource source);

}  // namespace ulpfuzz
