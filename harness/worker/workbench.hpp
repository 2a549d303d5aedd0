// What a worker keeps from case to case.
#pragma once

#include "harness/protocol/flight.hpp"
#include "harness/worker/arena.hpp"
#include "harness/worker/heap.hpp"

namespace ulpfuzz {

struct Workbench {
  Device& device;
  Arena& arena;
  Heap& heap;
  Executor& executor;
  Flight& flight;
};

}  // namespace ulpfuzz
