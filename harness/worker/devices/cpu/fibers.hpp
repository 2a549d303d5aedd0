// Runs a GPU kernel that the host compiler built, with fibers standing in for its threads.
#pragma once

#include <ulpfuzz/abi.h>

#include "core/util/executor.hpp"

namespace ulpfuzz {

/// Blocks spread over cores, and `seed` decides the order of the threads within each. Throws
/// std::runtime_error for a launch that a GPU would refuse, and for threads that do not meet.
void run_on_fibers(const ulpfuzz_launch& launch, std::uint64_t seed, Executor& executor,
                   bool clears_shared = false);

}  // namespace ulpfuzz
