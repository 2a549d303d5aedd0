// Emulates a GPU kernel launch, for a kernel that the host compiler built.
//
// Blocks are spread over the cores, and a core runs one block at a time. A GPU thread runs on a
// fiber until it returns, or until it has to wait at a barrier, a shuffle or a vote. Another thread
// then runs. The last thread to arrive makes the waiting ones ready again. If threads still wait
// when none is ready, the block has deadlocked, and the launch fails.
//
// To expose races, the order of the threads is drawn from the seed, threads are paused between
// their accesses to memory (pause_schedule.hpp), and shared memory starts poisoned
// (shared_memory.hpp). The kernel's side of all this is in include/ulpfuzz/host_kernel.hpp.
#pragma once

#include <ulpfuzz/abi.h>

#include "core/util/executor.hpp"

namespace ulpfuzz {

/// `seed` decides the order of the blocks and of the threads in each. Throws std::runtime_error for
/// a launch that a GPU would refuse, and for a deadlock.
void run_on_fibers(const ulpfuzz_launch& launch, std::uint64_t seed, Executor& executor,
                   bool clears_shared = false);

}  // namespace ulpfuzz
