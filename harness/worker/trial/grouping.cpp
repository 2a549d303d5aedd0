#include "harness/worker/trial/grouping.hpp"

#include <algorithm>

#include "core/case/work.hpp"
#include "harness/worker/trial/trial.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

/// A target's first cases run alone, and as many again after a group that it mostly failed. They
/// show how long it takes, and a target that is broken wastes no groups.
constexpr std::int64_t cases_before_a_group = 32;
/// Groups start at this size and double, since each new record of an error costs the authority's
/// time, and a group knows only the records from before it.
constexpr std::size_t first_group = 16;
/// Each region takes a granule of the device's memory, and 192 GiB of its addresses.
constexpr std::int64_t most_group_regions = 256;
constexpr std::int64_t most_share_of_memory = 32;
/// The calls of a group take about this long at most, so that their sum is never taken for a hang.
constexpr double longest_group_seconds = 0.05;
/// One core judges each case, so a costly one would hold up the rest.
constexpr std::int64_t most_grouped_effort = 1 << 18;
/// A call that waits for the device in one group may only have been loading a library.
constexpr int most_waits = 3;
/// A target's results last until its group ends: two for each case, and three more for one in
/// eight.
constexpr double results_for_a_case = 2.6;

}  // namespace

// The heap needs addresses too, so as many are reserved for it until the end of this function.
void Grouping::reserve_regions(const WorkerContext& context) {
  has_reserved_ = true;
  const std::int64_t wanted = std::min(
      most_group_regions, context.arena.limit() / most_share_of_memory / context.device.granule());
  constexpr std::int64_t for_others = most_heap_regions * 3 / 2;
  try {
    while (std::ssize(regions_) < wanted + for_others) {
      std::unique_ptr<Region> region = context.device.reserve();
      region->resize(0);
      regions_.push_back(std::move(region));
    }
  } catch (const std::bad_alloc&) {
    is_on_ = std::ssize(regions_) > for_others;
  }
  regions_.resize(std::max<std::int64_t>(std::ssize(regions_) - for_others, 0));
}

std::size_t Grouping::size_for(const WorkerContext& context, const TargetInfo& target,
                               const TrialOptions& order) {
  const bool is_plain = order.judge && order.records && order.dump.empty() && !order.oracle_only &&
                        order.schedule == 0 && order.cleared == Cleared::nothing && !order.watched;
  // Tracing a reference takes far longer than any wait, and only the main thread can do it.
  const History& history = histories_[target.name];
  if (!is_on_ || !is_plain || history.alone < cases_before_a_group || is_reference(target.op) ||
      (target.own_outputs && !target.lasting_outputs)) {
    return 0;
  }
  if (!has_reserved_) {
    reserve_regions(context);
  }
  const std::size_t outputs =
      std::min(history.blocks_for_a_call,
               find_op(target.op).signature.outputs.size() + target.optional_outputs.size());
  const double blocks = static_cast<double>(history.blocks_for_a_call - outputs) +
                        results_for_a_case * static_cast<double>(outputs);
  return std::min(
      {std::max(history.size, first_group), regions_.size() / history.regions_for_a_case,
       blocks == 0
           ? regions_.size()
           : static_cast<std::size_t>(static_cast<double>(context.heap.free_regions()) / blocks),
       static_cast<std::size_t>(longest_group_seconds / std::max(history.call_seconds, 1e-6))});
}

bool Grouping::fits(const Case& test, const Case& first, const History& history) {
  const bool has_other_poison =
      history.blocks_for_a_call > 0 && test.outputs.front().dtype != first.outputs.front().dtype;
  return largest_operand(test) <= most_elements_for_other_values && !test.poisons_unused &&
         !has_other_poison && effort_of(test, find_op(test.op).signature) <= most_grouped_effort &&
         storage_bytes(test) <= most_elements_for_other_values * 64 &&
         !(history.waits >= most_waits && gets_more_calls(test));
}

std::vector<GroupOutcome::OfCase> Grouping::run(const WorkerContext& context, ThreadPool& pool,
                                                const LoadedTarget& target, std::vector<Case> cases,
                                                const TrialOptions& order) {
  History& history = histories_[target.info.name];
  std::vector<GroupOutcome::OfCase> outcomes(cases.size());
  std::vector<Case> grouped;
  std::vector<std::size_t> places;
  grouped.reserve(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!settle_operands(cases[i]) &&
        fits(cases[i], grouped.empty() ? cases[i] : grouped.front(), history)) {
      grouped.push_back(std::move(cases[i]));
      places.push_back(i);
    }
  }
  if (grouped.size() < 2) {
    return outcomes;
  }
  try {
    GroupOutcome found =
        run_group(context, pool, regions_, target, grouped, order, history.blocks_for_a_call);
    std::size_t passed = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (const std::optional<Verdict>& pass = found.cases[i].pass) {
        ++passed;
        history.call_seconds = pass->target_seconds;
      }
      outcomes[places[i]] = std::move(found.cases[i]);
    }
    const bool has_paid = 2 * passed >= places.size();
    // The cases that now run alone count towards the next try.
    history.alone = has_paid ? history.alone : -8 * std::ssize(places);
    history.size = has_paid ? 2 * std::max(cases.size(), history.size / 2) : 0;
    history.regions_for_a_case = std::max(history.regions_for_a_case, found.regions_for_a_case);
    history.blocks_for_a_call = found.blocks_for_a_call;
    history.waits =
        found.waits_for_its_stream || history.waits >= most_waits ? history.waits + 1 : 0;
  } catch (const std::bad_alloc&) {
    unmap();
    ++history.regions_for_a_case;
    history.alone = 0;
  }
  return outcomes;
}

void Grouping::note(const TargetInfo& target, const Case& test, const Verdict& verdict) {
  History& history = histories_[target.name];
  history.alone += verdict.outcome == Outcome::pass ? 1 : 0;
  if (verdict.outcome == Outcome::pass && largest_operand(test) <= most_elements_for_other_values) {
    history.call_seconds = verdict.target_seconds;
    history.regions_for_a_case =
        std::max(history.regions_for_a_case,
                 test.inputs.size() + (target.own_outputs ? 0 : test.outputs.size()));
  }
}

void Grouping::unmap() {
  for (const auto& region : regions_) {
    region->resize(0);
  }
}

}  // namespace ulpfuzz
