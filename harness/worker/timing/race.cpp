#include "harness/worker/timing/race.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "harness/worker/timing/calibration.hpp"
#include "harness/worker/timing/contender.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

std::atomic<bool> racing = false;

using Contenders = std::deque<Contender>;

/// All go on until each has settled or used its time. Gives what joining idle streams takes.
double take_turns(Contenders& contenders, Device& device) {
  Series idle;
  const auto wants_more = [&](const Contender& contender) {
    return contender.can_go_on() &&
           !statistics_of(contender.series().sampling(idle.joining_seconds()).samples).settled;
  };
  for (std::size_t turn = 0; std::ranges::any_of(contenders, wants_more); ++turn) {
    // The order rotates, so that none always comes first.
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      if (Contender& contender = contenders[(turn + i) % contenders.size()];
          contender.can_go_on()) {
        contender.take_sample();
      }
    }
    idle.add(time_nothing(device), false);
  }
  std::ranges::for_each(contenders, &Contender::end_sampling);
  return idle.joining_seconds();
}

std::vector<Measurement> measure(Stage& stage, Contenders& contenders, Device& device) {
  stage.show(Cast::decoy);
  std::ranges::for_each(contenders, &Contender::warm_up);
  stage.show(Cast::real);
  const double idle_joining_seconds = take_turns(contenders, device);
  stage.show(Cast::decoy);
  std::vector<Measurement> measurements;
  for (Contender& contender : contenders) {
    if (contender.needs_recheck()) {
      contender.recheck();
    }
    measurements.push_back(contender.measurement(idle_joining_seconds));
  }
  return measurements;
}

}  // namespace

bool is_racing() { return racing; }

Reply run_race(const Workbench& bench, std::span<const LoadedTarget* const> targets,
               const Case& test, const Race& race) {
  std::int64_t alignment = 1;
  for (const LoadedTarget* target : targets) {
    alignment = std::max<std::int64_t>(alignment, target->info.domain.alignment);
  }
  if (const std::int64_t bytes = bench.arena.bytes_for(test, alignment);
      bytes > bench.arena.limit()) {
    return {Verdict::too_large(bytes, bench.arena.limit())};
  }
  Stage stage(bench, test, alignment);
  Contenders contenders;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Case own = with_optional_outputs(test, targets[i]->info, find_op(test.op).signature);
    own.variant = race.entrants[i].variant;
    contenders.emplace_back(bench, stage, *targets[i], own, race.entrants[i],
                            static_cast<int>(i + 1), race.seconds);
  }

  Reply reply;
  racing = true;
  try {
    reply.measurements = measure(stage, contenders, bench.device);
  } catch (const DeviceFault& fault) {
    return {Verdict::failure(fault.symptom(), fault.what()), true};
  } catch (const std::bad_alloc&) {
    reply.verdict =
        Verdict::skip(std::string(no_room), "the device has less free than when the run began");
  } catch (const Interrupted&) {
    reply = {};
  }
  racing = false;
  std::ranges::for_each(contenders, &Contender::release);
  bench.flight.entrant = 0;
  bench.arena.trim();
  return reply;
}

}  // namespace ulpfuzz
