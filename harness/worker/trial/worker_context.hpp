// What a worker keeps from case to case.
#pragma once

#include <unordered_set>

#include "harness/protocol/worker_status.hpp"
#include "harness/worker/memory/arena.hpp"
#include "harness/worker/memory/heap.hpp"
#include "harness/worker/screen/screener.hpp"

namespace ulpfuzz {

struct WorkerContext {
  Device& device;
  Arena& arena;
  Heap& heap;
  Executor& executor;
  Screener& screener;
  WorkerStatus& worker_status;
  std::unordered_set<std::uint64_t>& compiled_forms;  ///< See `form_of` in invocation.cpp.
};

}  // namespace ulpfuzz
