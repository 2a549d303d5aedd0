// The `main` of a reproducer that has the emulator.
#pragma once

#include "emulator.hpp"

// @
// The case runs twice: interleaved threads show a lost update, but can hide a missing barrier.
int main() {
  try {
    if (!reproducer::run()) {
      return 1;
    }
    reproducer::interleaves = true;
    return reproducer::run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
// @end
