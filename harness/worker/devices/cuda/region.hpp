// Fenced GPU memory, through the driver's virtual memory calls.
#pragma once

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

std::int64_t cuda_granule(int ordinal);

/// The widest fence, up to `fence_bytes`, for which the current GPU has enough addresses. Jetson
/// and WSL2 have far fewer than others. Throws Unavailable if even one granule is too wide.
std::int64_t cuda_fence_width(std::int64_t granule);

/// `fence` is a multiple of the granule.
std::unique_ptr<Region> reserve_cuda_region(int ordinal, std::int64_t fence);

}  // namespace ulpfuzz
