// The cases of a run that are not in its plan: those of the corpus, of files and of the hunt.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "harness/supervisor/pacing.hpp"

namespace ulpfuzz {
namespace {

/// Few, since each mutant can build only on the batches before its own.
constexpr std::int64_t hunted_batch = 4;
/// The plan has to bring some leads first.
constexpr std::int64_t head_start = 16;

}  // namespace

// A case that was stored on purpose runs on the cpu device too, unless it is told not to.
std::optional<Verdict> Campaign::why_too_large(const Case& test, Source source) const {
  const Large choice = source == Source::corpus ? rig_.options().large : agenda_.large;
  if (choice != Large::off || largest_operand(test) < large_elements) {
    return std::nullopt;
  }
  return Verdict::skip("a large case", "large cases are off; --large on runs it");
}

void Campaign::run_stored(const std::vector<StoredCase>& cases, Source source) {
  const bool is_corpus = source == Source::corpus;
  const std::string name = is_corpus ? "the corpus" : "--cases-from";
  const auto progress = is_corpus ? &Position::corpus : &Position::imported;
  std::vector<const StoredCase*> strays;
  const auto leave = [&](const StoredCase& stored, const Verdict& skip) {
    const std::string reason = fmt::format("{}: {}", skip.reason, skip.detail);
    rig_.console().warn(fmt::format("{}: skipped for {}, {}", stored.place, stored.target, reason));
    if (is_corpus) {
      unrun_.push_back({&stored, reason});
    }
  };
  const std::vector<const TargetInfo*> selected = rig_.select(rig_.options().arguments);
  for (const StoredCase& stored : cases) {
    const auto track = std::ranges::find_if(tracks_, [&](const Track& one) {
      return one.subject.target->name == stored.target && one.subject.dtype == stored.test.dtype();
    });
    if (track == tracks_.end()) {
      const auto target = std::ranges::find(selected, stored.target, &TargetInfo::name);
      if (target != selected.end() && rig_.wants(stored.test.dtype())) {
        leave(stored, rig_.wrong_device(**target).value_or(Verdict::skip(
                          std::string(outside_the_domain), "it does not take that dtype")));
      } else if (std::ranges::count(rig_.roster().targets, stored.target, &TargetInfo::name) == 0) {
        strays.push_back(&stored);
        unrun_.push_back({&stored, "its target is not loaded"});
      }
      continue;
    }
    auto& own = track->stored.at(static_cast<std::size_t>(source));
    const Place place{source, std::ssize(own)};
    own.push_back(&stored);
    if (place.index < (*track.*progress).next || first_own(*track, place) != place.index ||
        was_interrupted()) {
      continue;
    }
    doing_ = stored.place;
    std::optional<Verdict> verdict = why_too_large(stored.test, source);
    verdict = verdict ? verdict
                      : attempt(*track, place, recorder_.order_for(track->subject), stored.test);
    if (!verdict && !was_interrupted()) {
      verdict = Verdict::skip("the time ran out in " + name, "give the run more --time");
    }
    if (verdict) {
      take(*track, place, stored.test, *verdict);
      (*track.*progress).ran += verdict->outcome == Outcome::skipped ? 0 : 1;
    }
    if (verdict && verdict->outcome == Outcome::skipped) {
      leave(stored, *verdict);
    }
    (*track.*progress).next = place.index + 1;
    track->is_saved = false;
    diagnose_in_order(*track);
    save_if_due();
  }
  std::int64_t replayed = 0;
  for (const Track& track : tracks_) {
    replayed += (track.*progress).ran;
  }
  if (!cases.empty()) {
    rig_.console().print(
        is_corpus ? fmt::format("Replayed {} of the corpus's {} case(s)\n", replayed, cases.size())
                  : fmt::format("Ran {} of {} imported case(s)\n", replayed, cases.size()));
  }
  if (!strays.empty()) {
    rig_.console().warn(
        fmt::format("{} case(s) of the corpus are of targets that are not loaded, such as {} at {}",
                    strays.size(), strays.front()->target, strays.front()->place));
  }
}

void Campaign::run_those_of(const Report& baseline) {
  for (Track& track : tracks_) {
    const Subject& subject = track.subject;
    const Result* const old = find_result(baseline, subject.target->name, subject.dtype);
    if (old == nullptr) {
      continue;
    }
    for (const Source source : {Source::ordinary, Source::large}) {
      const Suite& suite = source == Source::large ? old->large_suite : old->suite;
      for (const PassedCase& passed : suite.passed) {
        if (recorder_.has_tried(old->target, passed.line) || was_interrupted() ||
            track.hangs >= most_hangs) {
          continue;
        }
        const std::optional<Case> test = runnable_case(rig_, subject, passed.line);
        if (test && !(source == Source::large && agenda_.large == Large::off)) {
          run_paced(track, {source}, *test);
          diagnose_in_order(track);
        }
      }
    }
  }
  triage_.finish();
}

// What a hunt tries depends on timing, so a run that is bounded by its cases alone has none.
void Campaign::start_hunt(Track& track) {
  const TargetInfo& target = *track.subject.target;
  if (!agenda_.is_stepwise() && agenda_.is_planned) {
    // One that is resumed must not draw the same mutations again.
    const std::uint64_t seed =
        agenda_.seed + agenda_.shard.index + track.hunted * agenda_.shard.count;
    // Below the sizes that need pacing.
    track.hunt.emplace(target, *track.subject.signature, seed,
                       target.wave_width == 0 ? 1 << 18 : 1 << 15);
  }
}

// A subject gets no more mutants than planned cases, and none once it has failed: the worst error
// matters only within the budget.
Campaign::Track* Campaign::next_hunted() {
  const auto place = [](const Track& track) {
    return std::pair(track.share->seconds[hunting], track.hunt_seconds);
  };
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (track.hunt && track.hunt->has_leads() && track.ordinary_cases >= head_start &&
        track.hunted < track.ordinary_cases && (next == nullptr || place(track) < place(*next)) &&
        recorder_.enrol(track.subject).failed_cases == 0) {
      next = &track;
    }
  }
  return next;
}

void Campaign::hunt(Track& track) {
  const Clock::time_point start = Clock::now();
  const Subject& subject = track.subject;
  doing_ = fmt::format("hunting {} {}", subject.target->name, name_of(subject.dtype));
  std::vector<Case> mutants;
  std::vector<std::string> lines;
  for (; track.hunt && std::ssize(mutants) < hunted_batch && track.hunted < track.ordinary_cases;
       ++track.hunted) {
    lines.push_back(to_line(mutants.emplace_back(track.hunt->next()), *subject.signature));
  }
  rig_.runner().run(recorder_.order_for(subject), lines, deadline_,
                    [&](std::size_t i, const Verdict& verdict) {
                      if (verdict.outcome != Outcome::skipped) {
                        recorder_.count_hunted(subject);
                      }
                      take(track, {}, mutants[i], verdict);
                      return verdict.outcome != Outcome::fail || verdict.symptom != Symptom::hang;
                    });
  track.hunt_seconds += seconds_since(start);
}

}  // namespace ulpfuzz
