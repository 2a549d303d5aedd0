// Tells a leak from other growth. Caches, compiled kernels and libraries that load late all grow
// with new cases, but only a leak grows each time that the same case runs.
//
// So the check repeats one case, and waits for memory use to rise by one step after another. Enough
// steps are a leak. If memory stops rising or falls, the case is cleared. Other processes also use
// a GPU's memory, so there the growth has to pass two more tests: it stays while the worker is
// idle, and it goes away with the worker.
#pragma once

#include "harness/supervisor/workers/worker_client.hpp"

namespace ulpfuzz {

enum class Memory : std::size_t { host, device };

/// Returns a number of bytes that rises as more memory is used, if the footprint has that reading.
/// Only its differences have a meaning.
std::optional<std::int64_t> level_of(const Footprint& footprint, Memory memory);

struct Repeats {
  std::optional<std::int64_t> lost_bytes;  ///< The bytes that each run leaks, if it leaks.
  std::optional<Verdict> failure;          ///< The first failure, other than out of memory.
};

/// The case is cleared once it has run for `patience_seconds` with no growth. The check may replace
/// or stop the worker.
Repeats check_for_leak(WorkerClient& client, const TrialOptions& order, const std::string& line,
                       Memory memory, double patience_seconds, Clock::time_point deadline);

}  // namespace ulpfuzz
