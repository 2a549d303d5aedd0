#include "harness/supervisor/campaign/campaign.hpp"

#include <algorithm>
#include <set>

#include "harness/supervisor/campaign/hunting.hpp"
#include "harness/supervisor/campaign/ordered_diagnosis.hpp"
#include "harness/supervisor/campaign/plan_runner.hpp"
#include "harness/supervisor/campaign/scheduler.hpp"

namespace ulpfuzz {
namespace {

/// A case cannot be paused. So in a timed run it may take a few times a target's share, or a few
/// seconds if that is more.
std::optional<double> longest_case_of(const RunLimits& limits,
                                      const std::vector<TargetDtype>& subjects) {
  constexpr double most_shares = 2;
  constexpr double least_seconds = 5;
  if (!limits.seconds || limits.is_stepwise()) {
    return std::nullopt;
  }
  std::set<const TargetInfo*> targets;
  for (const TargetDtype& subject : subjects) {
    targets.insert(subject.target);
  }
  return std::max(least_seconds,
                  most_shares * *limits.seconds / static_cast<double>(targets.size()));
}

}  // namespace

Campaign::Campaign(Session& session, Recorder& recorder, const std::vector<TargetDtype>& subjects,
                   const RunLimits& limits, Clock::time_point started)
    : triage_(session, recorder, limits.is_stepwise()),
      progress_(session.console(), started, limits.seconds),
      context_{.session = session,
               .recorder = recorder,
               .triage = triage_,
               .progress = progress_,
               .limits = limits,
               .started = started,
               .deadline = limits.seconds ? after(started, *limits.seconds) : no_deadline,
               .longest_case_seconds = longest_case_of(limits, subjects)},
      tracks_(make_tracks(session, recorder, subjects, limits)) {}

void Campaign::run(const std::vector<StoredCase>& corpus, const Imported& imported) {
  record_plan(imported);
  for (Track& track : tracks_) {
    start_hunt(track, context_.limits);
  }
  context_.session.client().on_tick([this] { progress_.show(tracks_, context_.recorder); });

  run_stored(corpus, CaseSource::corpus);
  run_stored(imported.cases, CaseSource::imported);
  run_plan();
  triage_.finish();

  context_.session.client().on_tick([] {});
}

std::vector<LostCase> Campaign::run_baseline(const Report& baseline) {
  std::vector<LostCase> lost;
  for (Track& track : tracks_) {
    std::ranges::move(run_baseline_cases(context_, track, baseline), std::back_inserter(lost));
  }
  triage_.finish();
  return lost;
}

void Campaign::record_plan(const Imported& imported) const {
  context_.recorder.record(plan_of(context_.session, context_.limits, imported));
  for (const Unmapped& entry : imported.unmapped) {
    context_.recorder.record(entry);
  }
}

void Campaign::run_stored(const std::vector<StoredCase>& cases, CaseSource source) {
  StoredCaseRunner runner(context_, tracks_, source, [this](Track& track) { end_step(&track); });
  runner.run(cases);
  std::ranges::copy(runner.unrun(), std::back_inserter(unrun_));
}

void Campaign::run_plan() {
  Scheduler scheduler(context_, tracks_);
  const PlanRunner plan(context_);
  while (const std::optional<Scheduler::Step> step = scheduler.next()) {
    const Clock::time_point start = Clock::now();
    switch (step->work) {
      case TimeShares::ordinary:
        plan.run_ordinary(*step->track);
        break;
      case TimeShares::large:
        scheduler.note_large_case(plan.run_large(*step->track));
        break;
      case TimeShares::probing:
        plan.probe(*step->track);
        break;
      case TimeShares::hunting:
        run_mutants(context_, *step->track);
        break;
      case TimeShares::diagnosis:
        progress_.set_activity("diagnosing");
        triage_.step(context_.deadline);
        break;
    }
    scheduler.charge(*step, seconds_since(start));
    end_step(step->track);
  }
}

void Campaign::end_step(Track* track) {
  if (track != nullptr) {
    track->is_saved = false;
    diagnose_in_order(context_, *track);
  }
  between_steps_();
}

}  // namespace ulpfuzz
