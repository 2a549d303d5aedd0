// Runs the cases of the plan, and takes in the verdicts of all cases.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/dimensions.hpp>

#include "generators/cases/reshape.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/pacing.hpp"

namespace ulpfuzz {
namespace {

constexpr double batch_seconds = 0.02;
constexpr std::int64_t first_batch = 2;
constexpr std::int64_t largest_batch = 256;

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
  // A big case ends the batch, to be paced on its own.
  std::vector<std::pair<Place, Case>> batch;
  std::optional<std::pair<Place, Case>> big;
  while (!big && std::ssize(batch) < size && track.next.ordinary < track.quota.ordinary) {
    const Place place{Source::ordinary, track.next.ordinary};
    Case test = track.plan.ordinary(place.index);
    track.next.ordinary += agenda_.shard.count;
    ++track.ordinary_cases;
    // A declaration may contradict itself, or leave little room.
    if (const auto reason =
            why_not_runnable(test, *track.subject.signature, *track.subject.target)) {
      recorder_.count(track.subject, test, Verdict::skip(std::string(outside_the_domain), *reason));
      --size;
      continue;
    }
    auto& slot = needs_pacing(test, track.subject) ? big.emplace() : batch.emplace_back();
    slot = {place, std::move(test)};
  }
  run_batch(track, batch);
  if (big && track.hangs < most_hangs) {
    run_paced(track, big->first, big->second);
  }
  track.ordinary_seconds += seconds_since(start);
}

void Campaign::run_large(Track& track) {
  const Place place{Source::large, track.next.large};
  const Case test = track.plan.large(place.index);
  track.next.large += agenda_.shard.count;
  track.next.probes = std::max(track.next.probes, track.next.large);
  announce(track, test);
  const std::optional<Verdict> verdict = run_paced(track, place, test);
  const bool skipped = verdict && verdict->outcome == Outcome::skipped;
  out_of_time_in_a_row_ = skipped && verdict->reason == out_of_time ? out_of_time_in_a_row_ + 1 : 0;
  track.large_skips_in_a_row = skipped ? track.large_skips_in_a_row + 1 : 0;
  if (!agenda_.cases && track.large_skips_in_a_row >= most_large_skips) {
    track.quota.large = 0;
    track.quota.probes = 0;
  }
}

void Campaign::probe(Track& track) {
  const Subject& subject = track.subject;
  const Case test = track.plan.large(track.next.probes);
  track.next.probes += agenda_.shard.count;
  announce(track, test);
  const Order order{.target = subject.target->name, .budget = subject.budget, .judge = false};
  const std::optional<Verdict> verdict = attempt(track, {}, order, test);
  if (!verdict || verdict->outcome == Outcome::skipped) {
    return;
  }
  if (verdict->outcome == Outcome::fail) {
    take(track, {}, test, *verdict);
  } else if (!verdict->repeatable && recorder_.enrol(subject).unrepeatable_cases == 0) {
    run_paced(track, {}, test);
  } else {
    recorder_.record_probe(subject);
  }
}

void Campaign::announce(const Track& track, const Case& test) {
  doing_ = fmt::format("{} {} {}", track.subject.target->name, name_of(track.subject.dtype),
                       to_string(extents_of(test, *track.subject.signature)));
}

void Campaign::run_batch(Track& track, const std::vector<std::pair<Place, Case>>& cases) {
  const Subject& subject = track.subject;
  std::vector<std::string> lines(cases.size());
  std::ranges::transform(cases, lines.begin(),
                         [&](const auto& one) { return to_line(one.second, *subject.signature); });
  rig_.runner().run(recorder_.order_for(subject), lines, deadline_,
                    [&](std::size_t i, const Verdict& verdict) {
                      take(track, cases[i].first, cases[i].second, verdict);
                      return track.hangs < most_hangs;
                    });
}

std::optional<Verdict> Campaign::attempt(Track& track, Place place, const Order& order,
                                         const Case& test) {
  const Subject& subject = track.subject;
  // Some domains have no large case at all.
  if (const auto reason = why_not_runnable(test, *subject.signature, *subject.target)) {
    return Verdict::skip(std::string(outside_the_domain), *reason);
  }
  const Paced paced = run_if_it_can_finish(rig_.runner(), subject, order, test, deadline_);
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
  if (place.source != Source::corpus && place.source != Source::other) {
    recorder_.count_planned(track.subject, place.source == Source::large, test, verdict);
  }
  if (verdict.outcome != Outcome::fail) {
    return;
  }
  track.share->has_failed = true;
  if (agenda_.is_stepwise()) {
    track.undiagnosed.push_back({place, {test, verdict}});
  } else {
    triage_.add(track.subject, test, verdict, Owner::this_run, place.source == Source::corpus);
  }
  if (verdict.symptom == Symptom::hang && ++track.hangs == most_hangs) {
    track.quota = {};
    recorder_.record_skip(track.subject, Verdict::skip(std::string(hung_too_often),
                                                       "its remaining cases were not run"));
  }
}

}  // namespace ulpfuzz
