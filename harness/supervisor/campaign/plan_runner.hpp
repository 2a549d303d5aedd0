// Runs the next cases of a track's plan: a batch of ordinary cases, a large case, or a probe.
//
// Judging a large case takes many times as long as running it. So a run also probes the large cases
// that it has not reached yet: it runs them without the oracle. That still shows faults, stray
// writes and, through the second poison, unwritten elements. A probe never counts as a pass.
#pragma once

#include "harness/supervisor/campaign/case_runner.hpp"
#include "harness/supervisor/campaign/redraws.hpp"

namespace ulpfuzz {

class PlanRunner {
 public:
  explicit PlanRunner(const RunContext& context) : context_(context), runner_(context) {}

  void run_ordinary(Track& track) const;

  /// Returns no verdict if the deadline or an interrupt came first.
  std::optional<Verdict> run_large(Track& track) const;

  void probe(Track& track) const;

 private:
  std::optional<PlannedCase> next_ordinary_case(Track& track) const;
  void run_batch(Track& track, const std::vector<PlannedCase>& cases) const;

  const RunContext& context_;
  CaseRunner runner_;
};

}  // namespace ulpfuzz
