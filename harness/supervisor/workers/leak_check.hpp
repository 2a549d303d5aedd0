// Tells a leak from other growth. Caches, compiled kernels and libraries that load late all grow
// with new cases, but only a leak grows each time that the same case runs.
#pragma once

#include "harness/supervisor/workers/worker_client.hpp"

namespace ulpfuzz {

enum class Memory : std::size_t { host, device };

/// A figure that rises as more is in use, if the footprint has it.
std::optional<std::int64_t> level_of(const Footprint& footprint, Memory memory);

struct Repeats {
  std::optional<std::int64_t> lost_bytes;  ///< Each time that the case runs, if any are.
  std::optional<Verdict> failure;          ///< The first, unless it was for lack of memory.
};

/// The case is cleared once it has run for `patience_seconds` with no growth. The worker may be
/// another afterwards, or gone.
Repeats check_for_leak(WorkerClient& client, const TrialOptions& order, const std::string& line,
                       Memory memory, double patience_seconds, Clock::time_point deadline);

}  // namespace ulpfuzz
