// Takes the place of emulator.hpp if the target launches no emulated kernel.
#pragma once

#include "declarations.hpp"

namespace reproducer {

// @
const char* launch(void*, const ulpfuzz_launch*) { return "this is not the cpu device"; }

// @end

}  // namespace reproducer
