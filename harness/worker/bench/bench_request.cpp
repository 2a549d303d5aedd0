#include "harness/worker/bench/bench_request.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "harness/worker/bench/calibration.hpp"
#include "harness/worker/bench/timed_target.hpp"
#include "harness/worker/trial/trial.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

std::atomic<bool> benchmarking = false;

using TimedTargets = std::deque<TimedTarget>;

/// Samples the targets in turn, until each has a settled median or has used its time. Returns the
/// time that joining the streams takes when they are idle.
double take_turns(TimedTargets& timed_targets, Device& device) {
  Series idle;
  const auto wants_more = [&](const TimedTarget& timed_target) {
    return timed_target.can_go_on() &&
           !statistics_of(timed_target.series().sampling(idle.joining_seconds()).samples).settled;
  };
  for (std::size_t turn = 0; std::ranges::any_of(timed_targets, wants_more); ++turn) {
    // The order rotates, so that none always comes first.
    for (std::size_t i = 0; i < timed_targets.size(); ++i) {
      if (TimedTarget& timed_target = timed_targets[(turn + i) % timed_targets.size()];
          timed_target.can_go_on()) {
        timed_target.take_sample();
      }
    }
    idle.add(time_nothing(device), false);
  }
  std::ranges::for_each(timed_targets, &TimedTarget::end_sampling);
  return idle.joining_seconds();
}

std::vector<Measurement> measure(BenchInputs& bench_inputs, TimedTargets& timed_targets,
                                 Device& device) {
  bench_inputs.show(InputValues::decoy);
  std::ranges::for_each(timed_targets, &TimedTarget::warm_up);
  bench_inputs.show(InputValues::real);
  const double idle_joining_seconds = take_turns(timed_targets, device);
  bench_inputs.show(InputValues::decoy);
  std::vector<Measurement> measurements;
  for (TimedTarget& timed_target : timed_targets) {
    if (timed_target.needs_recheck()) {
      timed_target.recheck();
    }
    measurements.push_back(timed_target.measurement(idle_joining_seconds));
  }
  return measurements;
}

}  // namespace

bool is_benchmarking() { return benchmarking; }

Reply run_bench_request(const WorkerContext& context, std::span<const LoadedTarget* const> targets,
                        const Case& test, const BenchRequest& bench_request) {
  std::int64_t alignment = 1;
  Signature signature = find_op(test.op).signature;
  for (const LoadedTarget* target : targets) {
    alignment = std::max<std::int64_t>(alignment, target->info.domain.alignment);
    signature = within_contract(signature, target->info);
  }
  if (const std::int64_t bytes = context.arena.bytes_for(test, alignment);
      bytes > context.arena.limit()) {
    return {Verdict::too_large(bytes, context.arena.limit())};
  }
  BenchInputs bench_inputs(context, test, with_other_values(test, signature), alignment);
  TimedTargets timed_targets;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Case own = with_optional_outputs(test, targets[i]->info, find_op(test.op).signature);
    own.variant = bench_request.bench_targets[i].variant;
    timed_targets.emplace_back(context, bench_inputs, *targets[i], own,
                               bench_request.bench_targets[i], static_cast<int>(i + 1),
                               bench_request.seconds);
  }

  Reply reply;
  benchmarking = true;
  try {
    reply.measurements = measure(bench_inputs, timed_targets, context.device);
  } catch (const DeviceFault& fault) {
    return {Verdict::failure(fault.symptom(), fault.what()), true};
  } catch (const std::bad_alloc&) {
    reply.verdict =
        Verdict::skip(std::string(no_room), "the device has less free than when the run began");
  } catch (const Interrupted&) {
    reply = {};
  }
  benchmarking = false;
  std::ranges::for_each(timed_targets, &TimedTarget::release);
  context.worker_status.bench_target = 0;
  context.arena.trim();
  return reply;
}

}  // namespace ulpfuzz
