// The way of one case through a worker: fill, run the target, inspect, judge.
#pragma once

#include "harness/protocol/flight.hpp"
#include "harness/worker/arena.hpp"
#include "harness/worker/plugins.hpp"

namespace ulpfuzz {

struct Workbench {
  Device& device;
  Arena& arena;
  Executor& executor;
  Flight& flight;
};

/// The reply says if the device was lost on the way. Throws Interrupted.
Reply run_trial(const Workbench& bench, const LoadedTarget& target, const Case& test,
                const Order& order);

}  // namespace ulpfuzz
