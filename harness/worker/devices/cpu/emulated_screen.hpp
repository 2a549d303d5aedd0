// Runs a generated kernel of the screen on the cpu device. That is slow, and is there for tests.
#pragma once

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// `library` is what the host's compiler has made of the kernel. Throws Unavailable.
ScreenKernel emulated_screen(const std::string& library, Executor& executor);

}  // namespace ulpfuzz
