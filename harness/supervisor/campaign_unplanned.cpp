// The cases of a run that are not in its plan: those of the corpus, and those of the hunt.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/campaign.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "harness/supervisor/pacing.hpp"

namespace ulpfuzz {
namespace {

/// Few, since each mutant can build only on the batches before its own.
constexpr std::int64_t hunted_batch = 4;
/// The plan has to bring some leads first.
constexpr std::int64_t head_start = 16;

constexpr std::int64_t large_elements = std::int64_t{1} << 30;

}  // namespace

void Campaign::replay(const std::vector<StoredCase>& cases) {
  rig_.runner().on_tick([this] { show_progress(); });
  doing_ = "the corpus";
  std::int64_t replayed = 0;
  std::vector<const StoredCase*> strays;
  for (const StoredCase& stored : cases) {
    const auto track = std::ranges::find_if(tracks_, [&](const Track& one) {
      return one.subject.target->name == stored.target && one.subject.dtype == stored.test.dtype();
    });
    if (track == tracks_.end()) {
      if (std::ranges::count(rig_.roster().targets, stored.target, &TargetInfo::name) == 0) {
        strays.push_back(&stored);
      }
      continue;
    }
    std::optional<Verdict> verdict;
    if (rig_.options().large == Large::off && largest_operand(stored.test) >= large_elements) {
      verdict = Verdict::skip("a large case of the corpus", "--large is off");
      take(*track, stored.test, *verdict);
    } else {
      verdict = run_paced(*track, stored.test);
    }
    if (verdict && verdict->outcome == Outcome::skipped) {
      rig_.console().warn(
          fmt::format("{}: skipped, {}: {}", stored.place, verdict->reason, verdict->detail));
    } else if (verdict) {
      ++replayed;
    } else if (!was_interrupted()) {
      take(*track, stored.test,
           Verdict::skip("the time ran out in the corpus", "give the run more --time"));
    }
  }
  if (!cases.empty()) {
    rig_.console().print(
        fmt::format("Replayed {} of the corpus's {} case(s)\n", replayed, cases.size()));
  }
  if (!strays.empty()) {
    rig_.console().warn(
        fmt::format("{} case(s) of the corpus are of targets that are not loaded, such as {} at {}",
                    strays.size(), strays.front()->target, strays.front()->place));
  }
}

// What a hunt tries depends on timing, so a run that is bounded by its cases alone has none.
void Campaign::start_hunt(Track& track, std::uint64_t seed) {
  const TargetInfo& target = *track.subject.target;
  if (seconds_ && rig_.options().command == Command::run) {
    // Below the sizes that need pacing.
    track.hunt.emplace(target, *track.subject.signature, seed,
                       target.wave_width == 0 ? 1 << 18 : 1 << 15);
  }
}

// A subject gets no more mutants than planned cases, and none once it has failed: the worst error
// matters only within the budget.
Campaign::Track* Campaign::next_hunted() {
  Track* next = nullptr;
  for (Track& track : tracks_) {
    if (track.hunt && track.hunt->has_leads() && track.done.ordinary >= head_start &&
        track.hunted < track.done.ordinary &&
        (next == nullptr || track.hunt_seconds < next->hunt_seconds) &&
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
  for (; track.hunt && std::ssize(mutants) < hunted_batch && track.hunted < track.done.ordinary;
       ++track.hunted) {
    lines.push_back(to_line(mutants.emplace_back(track.hunt->next()), *subject.signature));
  }
  rig_.runner().run(recorder_.order_for(subject), lines, deadline_,
                    [&](std::size_t i, const Verdict& verdict) {
                      if (verdict.outcome != Outcome::skipped) {
                        recorder_.count_hunted(subject);
                      }
                      take(track, mutants[i], verdict);
                      return verdict.outcome != Outcome::fail || verdict.symptom != Symptom::hang;
                    });
  track.hunt_seconds += seconds_since(start);
}

}  // namespace ulpfuzz
