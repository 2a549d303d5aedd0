// The complementary error function, for the screen.
#pragma once

#include "oracles/numbers/tile.hpp"

namespace ulpfuzz {

/// Its relative error is within (16 + x^2) * 2^-52, no more than rounding x has cost already.
/// SLEEF's works in pairs of doubles, and would be most of the time that gelu takes to judge.
Tile<double> screen_erfc(const Tile<double>& x);

}  // namespace ulpfuzz
