// The `main` of a reproducer that has no emulator.
#pragma once

#include "declarations.hpp"

// @
int main() {
  try {
    return reproducer::run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
// @end
