// Gives a large matmul or conv2d to the device's screen.
#pragma once

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// Empty unless the host would only sample the case. The device reads `buffers`, so an inspection
/// must have found the inputs among them unchanged.
DeviceScreen product_screen(Device& device, const Case& test, const Budget& budget,
                            std::span<const Buffer> buffers, const Buffer& output);

}  // namespace ulpfuzz
