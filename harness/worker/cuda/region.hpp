// Fenced GPU memory, through the driver's virtual memory calls.
#pragma once

#include "harness/worker/device.hpp"

namespace ulpfuzz {

std::int64_t cuda_granule(int ordinal);

std::unique_ptr<Region> reserve_cuda_region(int ordinal);

}  // namespace ulpfuzz
