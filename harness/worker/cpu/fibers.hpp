// Runs a GPU kernel that the host compiler built, with fibers standing in for its threads.
#pragma once

#include <ulpfuzz/abi.h>
#include <ulpfuzz/executor.hpp>

namespace ulpfuzz {

/// Blocks spread over cores. Throws std::runtime_error for a launch that a GPU would refuse, and
/// for threads that wait for each other for ever.
void run_on_fibers(const ulpfuzz_launch& launch, Executor& executor);

}  // namespace ulpfuzz
