#include "harness/supervisor/campaign.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/dimensions.hpp>
#include <ulpfuzz/text.hpp>

#include "generators/cases/reshape.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "harness/supervisor/pacing.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t unlimited = std::int64_t{1} << 60;

/// The shares of time, in the order of `Work`.
constexpr std::array<double, 5> shares = {1, 2, 2, 2, 0.5};
/// The end of a timed run is kept for diagnosis, if any is left to do.
constexpr double kept_for_diagnosis = 0.15;

constexpr double batch_seconds = 0.02;
constexpr std::int64_t first_batch = 2;
constexpr std::int64_t largest_batch = 256;

/// Each costs a whole timeout.
constexpr int most_hangs = 3;
/// In a timed run. By then each rung of the ladder has been tried twice.
constexpr int most_large_skips = 26;
constexpr int most_out_of_time = 3;

}  // namespace

Quota quota_of(std::optional<std::int64_t> cases, Large large) {
  const std::int64_t all = cases.value_or(unlimited);
  if (large == Large::only) {
    return {0, all, cases ? 0 : unlimited};
  }
  const std::int64_t some = large == Large::on ? divide_up(all - 1, 100) : 0;
  return {all - some, some, cases ? 0 : some};
}

Campaign::Campaign(Rig& rig, Recorder& recorder, const std::vector<Subject>& subjects,
                   std::uint64_t seed, Clock::time_point started)
    : rig_(rig), recorder_(recorder), triage_(rig, recorder), started_(started) {
  const Options& options = rig.options();
  const double usual_seconds = rig.needs_patience() ? default_patient_seconds : default_run_seconds;
  seconds_ = options.seconds || options.cases ? options.seconds : usual_seconds;
  if (seconds_) {
    deadline_ = started + std::chrono::duration_cast<Clock::duration>(
                              std::chrono::duration<double>(*seconds_));
  }
  Large large_cases = options.large;
  if (large_cases == Large::automatic) {
    large_cases = rig.roster().device.kind() == "cpu" ? Large::off : Large::on;
  }
  for (const Subject& subject : subjects) {
    recorder.enrol(subject);
    if (const std::optional<Verdict> skip = rig.wrong_device(*subject.target)) {
      recorder.record_skip(subject, *skip);
      continue;
    }
    Track track{subject, Plan(*subject.target, *subject.signature, subject.dtype, seed),
                options.cases_from.empty() ? quota_of(options.cases, large_cases) : Quota{0, 0}};
    std::vector<Dtype> order = large_case_order(*subject.target);
    std::erase_if(order, [&](Dtype dtype) { return !rig.wants(dtype); });
    track.turn = std::ranges::find(order, subject.dtype) - order.begin();
    track.turns = std::ssize(order);
    track.lot = hash_text(fmt::format("{} {} {}", seed, subject.target->name, seed));
    start_hunt(track, seed);
    tracks_.push_back(track);
  }
}

void Campaign::run() {
  rig_.runner().on_tick([this] { show_progress(); });
  while (const std::optional<Work> work = choose_work()) {
    const Clock::time_point start = Clock::now();
    if (*work == ordinary) {
      run_ordinary(*next_ordinary());
    } else if (*work == large) {
      run_large(*next_large(&Quota::large));
    } else if (*work == probing) {
      probe(*next_large(&Quota::probes));
    } else if (*work == hunting) {
      hunt(*next_hunted());
    } else {
      doing_ = "diagnosing";
      triage_.step(deadline_);
    }
    spent_.at(*work) += seconds_since(start);
  }
  triage_.finish();
}

std::optional<Campaign::Work> Campaign::choose_work() {
  if (was_interrupted() || Clock::now() >= deadline_) {
    return std::nullopt;
  }
  const Track* const track = next_ordinary();
  const std::array<bool, 5> has_work = {
      track != nullptr,
      out_of_time_in_a_row_ < most_out_of_time && next_large(&Quota::large) != nullptr,
      next_large(&Quota::probes) != nullptr, !triage_.is_done(), next_hunted() != nullptr};
  if (has_work[diagnosis] && seconds_ &&
      seconds_since(started_) > *seconds_ * (1 - kept_for_diagnosis)) {
    return diagnosis;
  }
  if (track != nullptr && track->done.ordinary == 0) {
    return ordinary;  // Every subject gets a first verdict before anything slow.
  }
  std::optional<Work> chosen;
  for (const Work work : {diagnosis, ordinary, probing, large, hunting}) {
    if (has_work.at(work) &&
        (!chosen || spent_.at(work) / shares.at(work) < spent_.at(*chosen) / shares.at(*chosen))) {
      chosen = work;
    }
  }
  return chosen;
}

Campaign::Track* Campaign::next_ordinary() {
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (track.done.ordinary < track.quota.ordinary && !triage_.is_behind(track.subject, false) &&
        (next == nullptr || track.ordinary_seconds < next->ordinary_seconds)) {
      next = &track;
    }
  }
  return next;
}

// Targets take turns, and so do each one's dtypes. A target that has failed already goes at a
// quarter of the pace, since the others' verdicts are still open.
Campaign::Track* Campaign::next_large(std::int64_t Quota::* kind) {
  const auto place = [kind](const Track& track) {
    const std::int64_t round = 1 + track.done.*kind * track.turns + track.turn;
    return std::pair(track.has_failed ? 4 * round : round, track.lot);
  };
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (track.done.*kind < track.quota.*kind && !triage_.is_behind(track.subject, true) &&
        (next == nullptr || place(track) < place(*next))) {
      next = &track;
    }
  }
  return next;
}

void Campaign::run_ordinary(Track& track) {
  const Clock::time_point start = Clock::now();
  doing_ = fmt::format("{} {}", track.subject.target->name, name_of(track.subject.dtype));
  std::int64_t size = first_batch;
  if (track.done.ordinary > 0) {
    const double rate = static_cast<double>(track.done.ordinary) / track.ordinary_seconds;
    size = std::clamp<std::int64_t>(std::llround(rate * batch_seconds), 1, largest_batch);
  }
  // A big case ends the batch, to be paced on its own.
  std::vector<Case> batch;
  std::optional<Case> big;
  while (!big && std::ssize(batch) < size && track.done.ordinary < track.quota.ordinary) {
    Case test = track.plan.ordinary(track.done.ordinary++);
    // A declaration may contradict itself, or leave little room.
    if (const auto reason =
            why_not_runnable(test, *track.subject.signature, *track.subject.target)) {
      recorder_.count(track.subject, test, Verdict::skip(std::string(outside_the_domain), *reason));
      --size;
      continue;
    }
    (needs_pacing(test, track.subject) ? big.emplace() : batch.emplace_back()) = std::move(test);
  }
  run_batch(track, batch);
  if (big && track.hangs < most_hangs) {
    run_paced(track, *big);
  }
  track.ordinary_seconds += seconds_since(start);
}

void Campaign::run_large(Track& track) {
  const Case test = track.plan.large(track.done.large++);
  announce(track, test);
  const std::optional<Verdict> verdict = run_paced(track, test);
  const bool skipped = verdict && verdict->outcome == Outcome::skipped;
  out_of_time_in_a_row_ = skipped && verdict->reason == out_of_time ? out_of_time_in_a_row_ + 1 : 0;
  track.large_skips_in_a_row = skipped ? track.large_skips_in_a_row + 1 : 0;
  if (!rig_.options().cases && track.large_skips_in_a_row >= most_large_skips) {
    track.quota.large = 0;
    track.quota.probes = 0;
  }
}

void Campaign::probe(Track& track) {
  const Subject& subject = track.subject;
  track.done.probes = std::max(track.done.probes, track.done.large);
  const Case test = track.plan.large(track.done.probes++);
  announce(track, test);
  const Order order{.target = subject.target->name, .budget = subject.budget, .judge = false};
  const std::optional<Verdict> verdict = attempt(track, order, test);
  if (!verdict || verdict->outcome == Outcome::skipped) {
    return;
  }
  if (verdict->outcome == Outcome::fail) {
    take(track, test, *verdict);
  } else if (!verdict->repeatable && recorder_.enrol(subject).unrepeatable_cases == 0) {
    run_paced(track, test);
  } else {
    recorder_.record_probe(subject);
  }
}

void Campaign::announce(const Track& track, const Case& test) {
  doing_ = fmt::format("{} {} {}", track.subject.target->name, name_of(track.subject.dtype),
                       to_string(extents_of(test, *track.subject.signature)));
}

void Campaign::run_batch(Track& track, const std::vector<Case>& cases) {
  const Subject& subject = track.subject;
  std::vector<std::string> lines(cases.size());
  std::ranges::transform(cases, lines.begin(),
                         [&](const Case& test) { return to_line(test, *subject.signature); });
  rig_.runner().run(recorder_.order_for(subject), lines, deadline_,
                    [&](std::size_t i, const Verdict& verdict) {
                      take(track, cases[i], verdict);
                      return track.hangs < most_hangs;
                    });
}

std::optional<Verdict> Campaign::attempt(Track& track, const Order& order, const Case& test) {
  const Subject& subject = track.subject;
  // Some domains have no large case at all.
  if (const auto reason = why_not_runnable(test, *subject.signature, *subject.target)) {
    return Verdict::skip(std::string(outside_the_domain), *reason);
  }
  const Paced paced = run_if_it_can_finish(rig_.runner(), subject, order, test, deadline_);
  if (paced.failed_pilot) {
    take(track, paced.failed_pilot->first, paced.failed_pilot->second);
  }
  return paced.verdict;
}

std::optional<Verdict> Campaign::run_paced(Track& track, const Case& test) {
  std::optional<Verdict> verdict = attempt(track, recorder_.order_for(track.subject), test);
  if (verdict) {
    take(track, test, *verdict);
  }
  return verdict;
}

void Campaign::take(Track& track, const Case& test, const Verdict& verdict) {
  if (track.hunt) {
    track.hunt->offer(test, verdict);
  }
  recorder_.count(track.subject, test, verdict);
  if (verdict.outcome == Outcome::fail) {
    triage_.add(track.subject, test, verdict);
    for (Track& other : tracks_) {
      other.has_failed = other.has_failed || other.subject.target == track.subject.target;
    }
  }
  if (verdict.outcome == Outcome::fail && verdict.symptom == Symptom::hang &&
      ++track.hangs == most_hangs) {
    track.quota = {0, 0};
    recorder_.record_skip(track.subject,
                          Verdict::skip("it hung three times", "its remaining cases were not run"));
  }
}

void Campaign::show_progress() {
  if (!rig_.console().wants_progress()) {
    return;
  }
  double done = 0;
  double planned = 0;
  for (const Track& track : tracks_) {
    done += static_cast<double>(track.done.ordinary + track.done.large);
    planned += static_cast<double>(track.quota.ordinary + track.quota.large);
  }
  const double elapsed = seconds_since(started_);
  rig_.console().show_progress(
      std::max(done / std::max(planned, 1.0), seconds_ ? elapsed / *seconds_ : 0),
      fmt::format("{:.0f} s, {} cases, {} findings; {}", elapsed, spell_count(recorder_.cases()),
                  recorder_.findings(), doing_));
}

}  // namespace ulpfuzz
