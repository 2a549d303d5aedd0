// How workers are started, and how long the supervisor waits for them.
#pragma once

#include <algorithm>

#include "harness/protocol/messages.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

inline constexpr double default_timeout_seconds = 30;

constexpr double default_compile_timeout(double timeout_seconds) {
  return std::max(10 * timeout_seconds, 60.0);
}

inline constexpr Clock::time_point no_deadline = Clock::time_point::max();

inline Clock::time_point after(Clock::time_point start, double seconds) {
  return start +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

struct WorkerSettings {
  Setup setup;
  double timeout_seconds = default_timeout_seconds;
  double compile_timeout_seconds = default_compile_timeout(timeout_seconds);
  bool echo = false;  ///< Show what targets print.
};

}  // namespace ulpfuzz
