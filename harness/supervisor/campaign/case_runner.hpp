// The way of a case through the supervisor: to a worker, into its result, and on to diagnosis if it
// failed. Cases from every source take this way. `CaseRunner::run` shows it whole.
#pragma once

#include "harness/supervisor/campaign/run_context.hpp"

namespace ulpfuzz {

class CaseRunner {
 public:
  explicit CaseRunner(const RunContext& context) : context_(context) {}

  /// Runs one case and records its verdict. Returns no verdict if the deadline or an interrupt came
  /// first.
  std::optional<Verdict> run(Track& track, CasePlace place, const Case& test) const;

  /// The first half of `run`. The caller decides what to record, though a smaller trial run that
  /// fails is always recorded.
  std::optional<Verdict> execute(Track& track, CasePlace place, const Case& test,
                                 const TrialOptions& order) const;

  /// Sends several small cases to the worker in one message, which saves a round trip for each.
  /// They must be in the target's domain. The caller records the verdicts.
  void execute_batch(const Track& track, const std::vector<std::string>& lines,
                     const WorkerClient::OnVerdict& on_verdict) const;

  /// The second half of `run`.
  void record(Track& track, CasePlace place, const Case& test, const Verdict& verdict) const;

 private:
  void count(const Track& track, CasePlace place, const Case& test, const Verdict& verdict) const;
  void queue_for_diagnosis(Track& track, CasePlace place, const Failure& failure) const;
  void count_hang(Track& track) const;

  const RunContext& context_;
};

/// Returns a skip if the case is outside the target's domain.
std::optional<Verdict> skip_if_not_runnable(const TargetDtype& subject, const Case& test);

/// Whether the case can go in a batch: it is in the target's domain, and needs no pacing.
bool can_be_batched(const TargetDtype& subject, const Case& test);

inline bool is_hang(const Verdict& verdict) {
  return verdict.outcome == Outcome::fail && verdict.symptom == Symptom::hang;
}

}  // namespace ulpfuzz
