// The yardsticks that a run's timings are held against.
#pragma once

#include "harness/worker/workbench.hpp"

namespace ulpfuzz {

/// Times no work at all.
Lap time_nothing(Device& device);

/// Times a large copy in the way that targets are timed.
Calibration calibrate(const Workbench& bench);

}  // namespace ulpfuzz
