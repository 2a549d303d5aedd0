#include "harness/supervisor/campaign/ordered_diagnosis.hpp"

#include "harness/supervisor/campaign/case_runner.hpp"
#include "harness/supervisor/campaign/redraws.hpp"
#include "harness/supervisor/campaign/stored_cases.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// Runs a case of another shard, and diagnoses it if it fails. It counts in no result.
std::optional<Verdict> run_for_other_shard(const RunContext& context, const TargetDtype& subject,
                                           CaseSource source, const Case& test) {
  if (std::optional<Verdict> skip = skip_if_not_runnable(subject, test)) {
    return skip;
  }
  const auto diagnose = [&](const Case& failed, const Verdict& verdict) {
    if (verdict.outcome == Outcome::fail) {
      context.triage.add(subject, failed, verdict, Owner::another_shard,
                         source == CaseSource::corpus);
      context.triage.drain();
    }
  };
  context.progress.set_activity(subject, test);
  const TrialOptions order{subject.target->name, subject.budget, unbeatable_records()};
  const Paced paced =
      run_if_it_can_finish(context.session.client(), subject, order, test, no_deadline);
  if (paced.failed_pilot) {
    diagnose(paced.failed_pilot->first, paced.failed_pilot->second);
  }
  if (paced.verdict) {
    diagnose(test, *paced.verdict);
  }
  return paced.verdict;
}

/// Runs the other shards' cases from `track.followed` up to `end`.
void follow_other_shards(const RunContext& context, Track& track, CasePlace end) {
  const Quota whole = context.limits.quota_for(track.subject, track.turn == 0);
  const std::array cases_by_source = {std::ssize(track.stored[0]), std::ssize(track.stored[1]),
                                      whole.ordinary, whole.large};
  while (track.followed < end && track.followed.source != CaseSource::other && !was_interrupted()) {
    const CasePlace place = track.followed;
    const auto source = static_cast<std::size_t>(place.source);
    if (place.index >= cases_by_source.at(source)) {
      track.followed = {static_cast<CaseSource>(source + 1)};
      continue;
    }
    ++track.followed.index;
    if (track.is_own(place)) {
      continue;
    }
    const auto run = [&](const Case& test) {
      return run_for_other_shard(context, track.subject, place.source, test);
    };
    if (place.source >= CaseSource::ordinary) {
      run_until_accepted(context.recorder, track, planned_case(track, place), run);
    } else if (const Case& test = track.stored_at(place).test;
               !skip_if_large_is_off(context, test, place.source)) {
      run(test);
    }
  }
}

}  // namespace

void diagnose_in_order(const RunContext& context, Track& track) {
  for (const auto& [place, failure] : std::exchange(track.undiagnosed, {})) {
    if (track.shard.count > 1) {
      follow_other_shards(context, track, place);
    }
    context.progress.set_activity("diagnosing");
    context.triage.add(track.subject, failure.test, failure.verdict, Owner::this_run,
                       place.source == CaseSource::corpus);
    context.triage.drain();
  }
}

}  // namespace ulpfuzz
