// What the cpu device keeps for each thread and each wave of the running block.
#pragma once

#include <array>
#include <cstdint>

#include <boost/context/fiber.hpp>

#include <ulpfuzz/abi.h>

namespace ulpfuzz {

struct EmulatedThread {
  std::array<std::uint32_t, 3> place;  ///< threadIdx
  boost::context::fiber waiting;       ///< Its fiber, while it is suspended.
  std::uint64_t mask = 0;              ///< The lanes of the shuffle or vote that it waits at.
  std::uint64_t word = 0;              ///< What it contributes to that shuffle or vote.
  std::uint64_t received = 0;          ///< What its barrier, shuffle or vote returns.
  int source = 0;                      ///< The lane that it reads from, or ULPFUZZ_BALLOT.
  bool at_barrier = false;

  /// As in PTX, lanes meet only at the same kind of instruction with the same mask.
  [[nodiscard]] bool meets(const EmulatedThread& other) const {
    return mask == other.mask && (source == ULPFUZZ_BALLOT) == (other.source == ULPFUZZ_BALLOT);
  }
};

struct EmulatedWave {
  std::uint64_t live = 0;     ///< A bit for each lane that has not returned.
  std::uint64_t arrived = 0;  ///< A bit for each lane that waits at a shuffle or a vote.
  int first_waiter = 0;       ///< The thread that arrived when no other lane waited.
  bool is_mixed = false;      ///< A later lane waits with another mask or kind of instruction.
};

}  // namespace ulpfuzz
