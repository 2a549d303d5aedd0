// What a worker keeps from case to case.
#pragma once

#include <unordered_set>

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
  std::unordered_set<std::uint64_t>& compiled_forms;  ///< See invocation.cpp.
};

}  // namespace ulpfuzz
