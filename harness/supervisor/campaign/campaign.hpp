// A fuzz run, for `ulpfuzz run` and `ulpfuzz gate`. `Campaign::run` lists its phases.
//
// A run has a `Track` for each target and dtype, and goes in steps. A step is one batch of cases,
// one large case, or one turn of diagnosis. `Campaign` only connects these parts:
//
//     StoredCaseRunner    runs the corpus and the imported cases
//     Scheduler           chooses each further step
//     PlanRunner          runs the generated cases, and redraws those that a target refuses
//     run_mutants         runs the cases of the hunt for the worst error
//     CaseRunner          takes any of those cases to a worker, and records its verdict
//     diagnose_in_order   diagnoses failures reproducibly, in a run with no time limit
//
// A run with no time limit is called stepwise: nothing in its results depends on the clock.
#pragma once

#include <functional>
#include <vector>

#include "harness/supervisor/campaign/baseline_cases.hpp"
#include "harness/supervisor/campaign/stored_cases.hpp"

namespace ulpfuzz {

class Campaign {
 public:
  Campaign(Session& session, Recorder& recorder, const std::vector<TargetDtype>& subjects,
           const RunLimits& limits, Clock::time_point started);
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;

  /// Sets a function to call between steps, when every case that was drawn has its verdict.
  void between_steps(std::function<void()> call) { between_steps_ = std::move(call); }

  /// `corpus` and `imported` have to outlive the campaign.
  void run(const std::vector<StoredCase>& corpus, const Imported& imported);

  /// After `run`, runs the cases of an earlier gate that this gate has not judged yet.
  std::vector<LostCase> run_baseline(const Report& baseline);

  [[nodiscard]] const std::vector<UnrunCase>& unrun() const { return unrun_; }
  [[nodiscard]] const RunContext& context() const { return context_; }
  [[nodiscard]] std::vector<Track>& tracks() { return tracks_; }

 private:
  void record_plan(const Imported& imported) const;
  void run_stored(const std::vector<StoredCase>& cases, CaseSource source);
  void run_plan();
  /// `track` is null after a turn of diagnosis.
  void end_step(Track* track);

  Triage triage_;
  ProgressLine progress_;
  RunContext context_;
  std::vector<Track> tracks_;
  std::vector<UnrunCase> unrun_;
  std::function<void()> between_steps_ = [] {};
};

}  // namespace ulpfuzz
