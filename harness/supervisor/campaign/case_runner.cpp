#include "harness/supervisor/campaign/case_runner.hpp"

#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/cases/pacing.hpp"

namespace ulpfuzz {

std::optional<Verdict> CaseRunner::run(Track& track, CasePlace place, const Case& test) const {
  std::optional<Verdict> verdict =
      execute(track, place, test, context_.recorder.order_for(track.subject));
  if (verdict) {
    record(track, place, test, *verdict);
  }
  return verdict;
}

std::optional<Verdict> CaseRunner::execute(Track& track, CasePlace place, const Case& test,
                                           const TrialOptions& order) const {
  if (std::optional<Verdict> skip = skip_if_not_runnable(track.subject, test)) {
    return skip;
  }
  const bool is_stored = place.source == CaseSource::corpus || place.source == CaseSource::imported;
  const Paced paced = run_if_it_can_finish(
      context_.session.client(), track.subject, order, test, context_.deadline, usual_most_timeouts,
      is_stored ? std::nullopt : context_.longest_case_seconds);
  if (paced.failed_pilot) {
    record(track, place, paced.failed_pilot->first, paced.failed_pilot->second);
  }
  return paced.verdict;
}

void CaseRunner::execute_batch(const Track& track, const std::vector<std::string>& lines,
                               const WorkerClient::OnVerdict& on_verdict) const {
  context_.session.client().run(context_.recorder.order_for(track.subject), lines,
                                context_.deadline, on_verdict);
}

void CaseRunner::record(Track& track, CasePlace place, const Case& test,
                        const Verdict& verdict) const {
  if (track.hunt) {
    track.hunt->offer(test, verdict);
  }
  count(track, place, test, verdict);
  if (verdict.outcome == Outcome::fail) {
    queue_for_diagnosis(track, place, {test, verdict});
  }
  if (is_hang(verdict)) {
    count_hang(track);
  }
}

void CaseRunner::count(const Track& track, CasePlace place, const Case& test,
                       const Verdict& verdict) const {
  Recorder& recorder = context_.recorder;
  recorder.count(track.subject, test, verdict);
  if (place.source == CaseSource::corpus) {
    recorder.list_for_gate(track.subject, largest_operand(test) >= large_elements, test, verdict);
  } else if (place.source != CaseSource::other) {
    recorder.count_planned(track.subject, place.source == CaseSource::large, test, verdict);
  }
}

void CaseRunner::queue_for_diagnosis(Track& track, CasePlace place, const Failure& failure) const {
  if (context_.limits.is_stepwise()) {
    track.undiagnosed.emplace_back(place, failure);  // For `diagnose_in_order`.
  } else {
    context_.triage.add(track.subject, failure.test, failure.verdict, Owner::this_run,
                        place.source == CaseSource::corpus);
  }
}

void CaseRunner::count_hang(Track& track) const {
  if (++track.hangs == most_hangs) {
    track.quota = {};
    track.postponed.clear();
    context_.recorder.record_skip(track.subject, Verdict::skip(std::string(hung_too_often),
                                                               "its remaining cases were not run"));
  }
}

std::optional<Verdict> skip_if_not_runnable(const TargetDtype& subject, const Case& test) {
  if (const auto reason = why_not_runnable(test, *subject.signature, *subject.target)) {
    return Verdict::skip(std::string(outside_the_domain), *reason);
  }
  return std::nullopt;
}

bool can_be_batched(const TargetDtype& subject, const Case& test) {
  return !needs_pacing(test, subject) && is_runnable(test, *subject.signature, *subject.target);
}

}  // namespace ulpfuzz
