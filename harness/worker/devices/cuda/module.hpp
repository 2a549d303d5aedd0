// Loads a generated kernel of the screen on a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// The kernel runs on whatever `stream` is at the time. Throws Unavailable or std::bad_alloc.
ScreenKernel load_cubin(const std::string& file, const cudaStream_t& stream);

}  // namespace ulpfuzz
