// The cases of a run that are not in its plan: those of a baseline, and of the hunt.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// Few, since each mutant can build only on the batches before its own.
constexpr std::int64_t hunted_batch = 4;
/// The plan has to bring some leads first.
constexpr std::int64_t head_start = 16;

}  // namespace

std::vector<Campaign::Lost> Campaign::run_those_of(const Report& baseline) {
  std::vector<Lost> lost;
  for (Track& track : tracks_) {
    const Result* const old =
        find_result(baseline, track.subject.target->name, track.subject.dtype);
    if (old == nullptr) {
      continue;
    }
    for (const Source source : {Source::ordinary, Source::large}) {
      const Suite& suite = source == Source::large ? old->large_suite : old->suite;
      const bool is_left_out =
          session_.options().large == (source == Source::large ? Large::off : Large::only);
      for (const auto* list : {&suite.passed, &suite.failed}) {
        for (const ListedCase& listed : *list) {
          if (is_left_out || recorder_.has_judged(old->target, listed.line) || was_interrupted() ||
              track.hangs >= most_hangs) {
            continue;
          }
          if (const std::optional<std::string> reason = run_again(track, source, listed.line)) {
            lost.push_back({old, listed.line, *reason});
          }
        }
      }
    }
  }
  triage_.finish();
  return lost;
}

/// Returns the reason if the case gives no verdict.
std::optional<std::string> Campaign::run_again(Track& track, Source source,
                                               const std::string& line) {
  const std::variant<Case, std::string> test = case_for(session_, track.subject, line);
  if (const auto* const reason = std::get_if<std::string>(&test)) {
    return *reason;
  }
  const std::optional<Verdict> verdict = run_paced(track, {source}, std::get<Case>(test));
  diagnose_in_order(track);
  if (verdict && verdict->outcome == Outcome::skipped) {
    return fmt::format("{}: {}", verdict->reason, verdict->detail);
  }
  return std::nullopt;
}

// What a hunt tries depends on timing, so a run that is bounded by its cases alone has none.
void Campaign::start_hunt(Track& track) {
  const TargetInfo& target = *track.subject.target;
  if (!limits_.is_stepwise() && limits_.is_planned) {
    // One that is resumed must not draw the same mutations again.
    const std::uint64_t seed =
        limits_.seed + limits_.shard.index + track.hunted * limits_.shard.count;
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
        track.result->failed_cases == 0) {
      next = &track;
    }
  }
  return next;
}

void Campaign::hunt(Track& track) {
  const Clock::time_point start = Clock::now();
  const TargetDtype& subject = track.subject;
  doing_ = fmt::format("hunting {} {}", subject.target->name, name_of(subject.dtype));
  std::vector<Case> mutants;
  std::vector<std::string> lines;
  for (; track.hunt && std::ssize(mutants) < hunted_batch && track.hunted < track.ordinary_cases;
       ++track.hunted) {
    lines.push_back(to_line(mutants.emplace_back(track.hunt->next()), *subject.signature));
  }
  session_.client().run(
      recorder_.order_for(subject), lines, deadline_, [&](std::size_t i, const Verdict& verdict) {
        if (verdict.outcome != Outcome::skipped) {
          recorder_.count_hunted(subject);
        }
        take(track, {}, mutants[i], verdict);
        return verdict.outcome != Outcome::fail || verdict.symptom != Symptom::hang;
      });
  track.hunt_seconds += seconds_since(start);
}

}  // namespace ulpfuzz
