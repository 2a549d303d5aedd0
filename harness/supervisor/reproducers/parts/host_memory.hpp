// The memory of a reproducer that runs on the cpu device.
#pragma once

#include "declarations.hpp"

namespace reproducer {

// @
char* allocate(std::size_t bytes) { return new (std::align_val_t{256}) char[bytes]; }
void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void finish() {}

// @end

}  // namespace reproducer
