#include "harness/supervisor/campaign/hunting.hpp"

#include <fmt/format.h>

#include "harness/supervisor/campaign/case_runner.hpp"

namespace ulpfuzz {
namespace {

/// A batch is small, since a mutant can build only on the batches before its own.
constexpr std::int64_t mutants_in_a_batch = 4;
/// The plan has to supply some cases to mutate first.
constexpr std::int64_t planned_cases_before_a_hunt = 16;
/// Mutants stay below the sizes that need pacing (cases/pacing.cpp), so that they can be batched.
constexpr std::int64_t most_mutant_effort = 1 << 18;
constexpr std::int64_t most_emulated_mutant_effort = 1 << 15;

}  // namespace

void start_hunt(Track& track, const RunLimits& limits) {
  if (limits.is_stepwise() || !limits.is_planned) {
    return;
  }
  const TargetInfo& target = *track.subject.target;
  // `hunted` is in the seed so that a resumed run does not draw the same mutations again.
  const std::uint64_t seed = limits.seed + limits.shard.index + track.hunted * limits.shard.count;
  track.hunt.emplace(target, *track.subject.signature, seed,
                     target.wave_width == 0 ? most_mutant_effort : most_emulated_mutant_effort);
}

bool is_due_for_a_hunt(const RunContext& context, const Track& track) {
  return track.hunt && track.hunt->has_leads() &&
         track.ordinary_cases >= planned_cases_before_a_hunt &&
         track.hunted < track.ordinary_cases && !context.recorder.has_wrong_finding(track.subject);
}

void run_mutants(const RunContext& context, Track& track) {
  const Clock::time_point start = Clock::now();
  const TargetDtype& subject = track.subject;
  context.progress.set_activity(
      fmt::format("hunting {} {}", subject.target->name, name_of(subject.dtype)));
  std::vector<Case> mutants;
  std::vector<std::string> lines;
  for (; track.hunt && std::ssize(mutants) < mutants_in_a_batch &&
         track.hunted < track.ordinary_cases;
       ++track.hunted) {
    lines.push_back(to_line(mutants.emplace_back(track.hunt->next()), *subject.signature));
  }
  const CaseRunner runner(context);
  runner.execute_batch(track, lines, [&](std::size_t i, const Verdict& verdict) {
    if (verdict.outcome != Outcome::skipped) {
      context.recorder.count_hunted(subject);
    }
    runner.record(track, {}, mutants[i], verdict);
    return !is_hang(verdict);
  });
  track.hunt_seconds += seconds_since(start);
}

}  // namespace ulpfuzz
