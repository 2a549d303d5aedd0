#include "harness/supervisor/campaign/campaign.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

constexpr int most_out_of_time = 3;

}  // namespace

Campaign::Campaign(Session& session, Recorder& recorder, const std::vector<TargetDtype>& subjects,
                   const RunLimits& limits, Clock::time_point started)
    : session_(session),
      recorder_(recorder),
      limits_(limits),
      triage_(session, recorder, limits.is_stepwise()),
      started_(started),
      deadline_(limits.seconds ? after(started, *limits.seconds) : no_deadline),
      time_(limits.seconds) {
  for (const TargetDtype& subject : subjects) {
    const Result& result = recorder.enrol(subject);
    if (const std::optional<Verdict> skip = session.cannot_run(*subject.target, subject.dtype)) {
      recorder.record_skip(subject, *skip);
      continue;
    }
    Track track{{},
                subject,
                Plan(*subject.target, *subject.signature, subject.dtype, limits.seed),
                &shares_[subject.target],
                &result};
    std::vector<Dtype> order = large_case_order(*subject.target);
    std::erase_if(order, [&](Dtype dtype) {
      return !session.wants(dtype) || session.cannot_run(*subject.target, dtype);
    });
    track.turn = std::ranges::find(order, subject.dtype) - order.begin();
    track.turns = std::ssize(order);
    track.quota = limits.quota_for(subject, track.turn == 0);
    track.next.ordinary = first_own(track, {Source::ordinary});
    recorder.require(
        subject, divide_up(std::max<std::int64_t>(track.quota.required() - track.next.ordinary, 0),
                           limits.shard.count));
    track.next.large = track.next.probes = first_own(track, {Source::large});
    track.lot = hash_text(
        fmt::format("{0} {1} {0}", limits.seed + limits.shard.index, subject.target->name));
    start_hunt(track);
    tracks_.push_back(track);
  }
}

void Campaign::run(const std::vector<StoredCase>& corpus, const Imported& imported) {
  recorder_.record(plan_of(session_, limits_, imported));
  for (const Unmapped& entry : imported.unmapped) {
    recorder_.record(entry);
  }
  session_.client().on_tick([this] { show_progress(); });
  run_stored(corpus, Source::corpus);
  run_stored(imported.cases, Source::imported);
  run_plan();
  triage_.finish();
  session_.client().on_tick([] {});
}

void Campaign::run_plan() {
  while (const std::optional<Work> work = choose_work()) {
    const Clock::time_point start = Clock::now();
    Track* track = nullptr;
    if (*work == ordinary) {
      run_ordinary(*(track = next_ordinary()));
    } else if (*work == large) {
      run_large(*(track = next_large(large)));
    } else if (*work == probing) {
      probe(*(track = next_large(probing)));
    } else if (*work == hunting) {
      hunt(*(track = next_hunted()));
    } else {
      doing_ = "diagnosing";
      triage_.step(deadline_);
    }
    time_.charge(*work, seconds_since(start));
    if (track != nullptr) {
      track->share->seconds.at(*work) += seconds_since(start);
      track->is_saved = false;
      diagnose_in_order(*track);
    }
    save_if_due();
  }
}

std::optional<Campaign::Work> Campaign::choose_work() {
  if (was_interrupted() || Clock::now() >= deadline_) {
    return std::nullopt;
  }
  const Track* const track = next_ordinary();
  const bool has_large = out_of_time_in_a_row_ < most_out_of_time && next_large(large) != nullptr;
  return time_.next({.has_work = {track != nullptr, has_large, next_large(probing) != nullptr,
                                  !triage_.is_done(), next_hunted() != nullptr},
                     .owes_a_verdict = track != nullptr && lacks_cases(*track),
                     .owes_a_cause = triage_.owes_a_cause()},
                    seconds_since(started_));
}

// A subject whose cases keep being skipped must not hold up all other work.
bool Campaign::lacks_cases(const Track& track) {
  constexpr std::int64_t most_tries_for_a_case = 10;
  const Result& result = *track.result;
  return result.cases < result.required_cases &&
         track.ordinary_cases < most_tries_for_a_case * result.required_cases;
}

Campaign::Track* Campaign::next_ordinary() {
  const auto place = [](const Track& track) {
    return std::tuple(track.ordinary_cases > 0, !lacks_cases(track), track.share->seconds[ordinary],
                      track.ordinary_seconds);
  };
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (track.has_ordinary_left() && !triage_.is_behind(track.subject, false) &&
        (next == nullptr || place(track) < place(*next))) {
      next = &track;
    }
  }
  return next;
}

// A target's dtypes take turns. One that has failed already gets a quarter of the time, since the
// others' verdicts are still open.
Campaign::Track* Campaign::next_large(Work work) {
  const auto kind = work == large ? &Quota::large : &Quota::probes;
  const auto place = [&](const Track& track) {
    const Share& share = *track.share;
    return std::tuple(share.seconds.at(work) * (share.has_failed ? 4 : 1), share.has_failed,
                      track.lot, track.next.*kind / limits_.shard.count * track.turns + track.turn);
  };
  const auto is_due = [&](const Track& track) {
    const bool waits =
        track.has_ordinary_left() || (work == probing && track.next.large < track.quota.large);
    return track.next.*kind < track.quota.*kind && !triage_.is_behind(track.subject, true) &&
           !(waits && limits_.is_stepwise());
  };
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (is_due(track) && (next == nullptr || place(track) < place(*next))) {
      next = &track;
    }
  }
  return next;
}

void Campaign::show_progress() {
  if (!session_.console().wants_progress()) {
    return;
  }
  double done = 0;
  double planned = 0;
  for (const Track& track : tracks_) {
    done += static_cast<double>(std::min(track.next.ordinary, track.quota.ordinary) +
                                std::min(track.next.large, track.quota.large));
    planned += static_cast<double>(track.quota.ordinary + track.quota.large);
  }
  const double elapsed = seconds_since(started_);
  session_.console().show_progress(
      std::max(done / std::max(planned, 1.0), limits_.seconds ? elapsed / *limits_.seconds : 0),
      fmt::format("{:.0f} s, {} cases, {} findings; {}", elapsed, spell_count(recorder_.cases()),
                  recorder_.findings(), doing_));
}

}  // namespace ulpfuzz
