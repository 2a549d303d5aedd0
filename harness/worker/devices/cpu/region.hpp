// Fenced host memory.
#pragma once

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

std::unique_ptr<Region> reserve_host_region();

}  // namespace ulpfuzz
