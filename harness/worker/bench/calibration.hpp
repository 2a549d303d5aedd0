// Measures the device's copy bandwidth and the timer's overhead, to compare timings with.
#pragma once

#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

/// Times no work at all.
Lap time_nothing(Device& device);

/// Times a large copy in the way that targets are timed.
Calibration calibrate(const WorkerContext& context);

}  // namespace ulpfuzz
