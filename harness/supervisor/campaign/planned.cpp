// Runs the cases of the plan, and takes in the verdicts of all cases.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/cases/pacing.hpp"

namespace ulpfuzz {
namespace {

constexpr double batch_seconds = 0.02;
constexpr std::int64_t first_batch = 2;
constexpr std::int64_t largest_batch = 256;

/// A case up to this effort takes about a millisecond, even where kernels are emulated.
constexpr std::int64_t cheap_effort = 1 << 12;
/// Some domains have hardly any cheap case.
constexpr std::size_t most_postponed = 200;

/// In a timed run. By then each rung of the ladder has been tried twice.
constexpr int most_large_skips = 26;

}  // namespace

void Campaign::run_ordinary(Track& track) {
  const Clock::time_point start = Clock::now();
  doing_ = fmt::format("{} {}", track.subject.target->name, name_of(track.subject.dtype));
  std::int64_t size = first_batch;
  if (track.ordinary_cases > 0) {
    const double rate = static_cast<double>(track.ordinary_cases) / track.ordinary_seconds;
    size = std::clamp<std::int64_t>(std::llround(rate * batch_seconds), 1, largest_batch);
  }
  if (lacks_cases(track)) {
    size = std::min(size, track.result->required_cases - track.result->cases);
  }
  // A big case ends the batch, to be paced on its own. So does a case outside the domain: a
  // declaration may contradict itself, or leave little room.
  std::vector<PlannedCase> batch;
  std::optional<PlannedCase> alone;
  while (!alone && size-- > 0) {
    std::optional<PlannedCase> planned = next_ordinary_case(track);
    if (!planned) {
      break;
    }
    ++track.ordinary_cases;
    const TargetDtype& subject = track.subject;
    if (needs_pacing(planned->test, subject) ||
        !is_runnable(planned->test, *subject.signature, *subject.target)) {
      alone = std::move(planned);
    } else if (!track.has_given_up(planned->test.variant)) {
      batch.push_back(std::move(*planned));
    }
  }
  run_batch(track, batch);
  if (alone && track.hangs < most_hangs) {
    run_until_accepted(track, *alone,
                       [&](const Case& test) { return run_paced(track, alone->place, test); });
  }
  track.ordinary_seconds += seconds_since(start);
}

// One costly case can take all the time of a short run. So a timed run postpones such cases until
// the subject has the cases that a pass requires.
std::optional<Campaign::PlannedCase> Campaign::next_ordinary_case(Track& track) const {
  const bool wants_cheap = !limits_.is_stepwise() && lacks_cases(track);
  while (track.next.ordinary < track.quota.ordinary &&
         (wants_cheap ? track.postponed.size() < most_postponed : track.postponed.empty())) {
    PlannedCase planned = planned_case(track, {Source::ordinary, track.next.ordinary});
    track.next.ordinary += limits_.shard.count;
    if (!wants_cheap || effort_of(planned.test, *track.subject.signature) <= cheap_effort) {
      return planned;
    }
    track.postponed.push_back(planned.place.index);
  }
  if (track.postponed.empty()) {
    return std::nullopt;
  }
  const std::int64_t index = track.postponed.front();
  track.postponed.erase(track.postponed.begin());
  return planned_case(track, {Source::ordinary, index});
}

void Campaign::run_large(Track& track) {
  const Place place{Source::large, track.next.large};
  track.next.large += limits_.shard.count;
  track.next.probes = std::max(track.next.probes, track.next.large);
  const std::optional<Verdict> verdict =
      run_until_accepted(track, planned_case(track, place), [&](const Case& test) {
        announce(track, test);
        return run_paced(track, place, test);
      });
  const bool skipped = verdict && verdict->outcome == Outcome::skipped;
  out_of_time_in_a_row_ = skipped && verdict->reason == out_of_time ? out_of_time_in_a_row_ + 1 : 0;
  track.large_skips_in_a_row = skipped ? track.large_skips_in_a_row + 1 : 0;
  if (!limits_.cases && track.large_skips_in_a_row >= most_large_skips) {
    track.quota.large = 0;
    track.quota.probes = 0;
  }
}

void Campaign::probe(Track& track) {
  const TargetDtype& subject = track.subject;
  const Case test = track.plan.large(track.next.probes);
  track.next.probes += limits_.shard.count;
  announce(track, test);
  const TrialOptions order{
      .target = subject.target->name, .budget = subject.budget, .judge = false};
  const std::optional<Verdict> verdict = attempt(track, {}, order, test);
  if (!verdict || verdict->outcome == Outcome::skipped) {
    return;
  }
  if (verdict->outcome == Outcome::fail) {
    take(track, {}, test, *verdict);
  } else if (!verdict->repeatable && track.result->unrepeatable_cases == 0) {
    run_paced(track, {}, test);
  } else {
    recorder_.record_probe(subject);
  }
}

void Campaign::announce(const Track& track, const Case& test) {
  doing_ = fmt::format("{} {} {}", track.subject.target->name, name_of(track.subject.dtype),
                       to_string(extents_of(test, *track.subject.signature)));
}

// The verdicts that follow a refusal wait until its redraws have run, so that the results do not
// depend on where a batch ends.
void Campaign::run_batch(Track& track, const std::vector<PlannedCase>& cases) {
  const TargetDtype& subject = track.subject;
  std::vector<std::string> lines(cases.size());
  std::ranges::transform(cases, lines.begin(),
                         [&](const auto& one) { return to_line(one.test, *subject.signature); });
  std::size_t taken = 0;
  std::vector<std::optional<Verdict>> waiting(cases.size());
  session_.client().run(
      recorder_.order_for(subject), lines, deadline_, [&](std::size_t i, const Verdict& verdict) {
        if (i > taken || is_refusal(verdict)) {
          waiting[i] = verdict;
          return verdict.outcome != Outcome::fail || verdict.symptom != Symptom::hang;
        }
        ++taken;
        note_accepted(track, cases[i], verdict);
        take(track, cases[i].place, cases[i].test, verdict);
        return track.hangs < most_hangs;
      });
  for (std::size_t i = taken; i < cases.size() && track.hangs < most_hangs; ++i) {
    run_until_accepted(track, cases[i], [&](const Case& test) {
      std::optional<Verdict> verdict = std::exchange(waiting[i], std::nullopt);
      if (!verdict) {
        return Clock::now() < deadline_ ? run_paced(track, cases[i].place, test) : std::nullopt;
      }
      take(track, cases[i].place, test, *verdict);
      return verdict;
    });
  }
}

std::optional<Verdict> Campaign::attempt(Track& track, Place place, const TrialOptions& order,
                                         const Case& test) {
  const TargetDtype& subject = track.subject;
  if (const auto reason = why_not_runnable(test, *subject.signature, *subject.target)) {
    return Verdict::skip(std::string(outside_the_domain), *reason);
  }
  const Paced paced = run_if_it_can_finish(session_.client(), subject, order, test, deadline_);
  if (paced.failed_pilot) {
    take(track, place, paced.failed_pilot->first, paced.failed_pilot->second);
  }
  return paced.verdict;
}

std::optional<Verdict> Campaign::run_paced(Track& track, Place place, const Case& test) {
  std::optional<Verdict> verdict = attempt(track, place, recorder_.order_for(track.subject), test);
  if (verdict) {
    take(track, place, test, *verdict);
  }
  return verdict;
}

void Campaign::take(Track& track, Place place, const Case& test, const Verdict& verdict) {
  if (track.hunt) {
    track.hunt->offer(test, verdict);
  }
  recorder_.count(track.subject, test, verdict);
  if (place.source == Source::corpus) {
    recorder_.list_for_gate(track.subject, largest_operand(test) >= large_elements, test, verdict);
  } else if (place.source != Source::other) {
    recorder_.count_planned(track.subject, place.source == Source::large, test, verdict);
  }
  if (verdict.outcome != Outcome::fail) {
    return;
  }
  track.share->has_failed = true;
  if (limits_.is_stepwise()) {
    track.undiagnosed.push_back({place, {test, verdict}});
  } else {
    triage_.add(track.subject, test, verdict, Owner::this_run, place.source == Source::corpus);
  }
  if (verdict.symptom == Symptom::hang && ++track.hangs == most_hangs) {
    track.quota = {};
    track.postponed.clear();
    recorder_.record_skip(track.subject, Verdict::skip(std::string(hung_too_often),
                                                       "its remaining cases were not run"));
  }
}

}  // namespace ulpfuzz
