// When a thread of the cpu device is paused between two accesses to memory. Only a kernel that
// counts its accesses is paused; see include/ulpfuzz/host_interleaving.hpp.
#pragma once

#include <cstdint>
#include <limits>

#include <ulpfuzz/abi.h>

#include "generators/values/program.hpp"

namespace ulpfuzz {

/// A pause at a poll lets other threads run while one spins. A pause at a write exposes a lost
/// update, but it also keeps threads in step, which can hide a missing barrier. So only odd seeds
/// pause at writes.
class PauseSchedule {
 public:
  void start(ulpfuzz_thread& thread, std::uint64_t seed) {
    seed_ = seed;
    pauses_ = 0;
    thread.polls_before_pause = -1;
    thread.writes_before_pause = -1;
    renew(thread);
  }

  /// Sets the counts that have run out.
  void renew(ulpfuzz_thread& thread) {
    if (thread.polls_before_pause < 0) {
      thread.polls_before_pause = polls_between_pauses;
    }
    if (thread.writes_before_pause < 0) {
      ++pauses_;
      const std::uint64_t gap = random_word(seed_, pauses_) % (2 + pauses_ / pauses_per_widening);
      thread.writes_before_pause =
          seed_ % 2 == 0 ? std::numeric_limits<std::int32_t>::max() : static_cast<int>(gap);
    }
  }

 private:
  /// A switch costs about as much as this many polls.
  static constexpr std::int32_t polls_between_pauses = 16;
  /// The gaps widen, so that a small case is paused at most of its writes, and a case of n writes
  /// only about sqrt(n) times.
  static constexpr std::uint64_t pauses_per_widening = 16;

  std::uint64_t seed_ = 0;
  std::uint64_t pauses_ = 0;
};

}  // namespace ulpfuzz
