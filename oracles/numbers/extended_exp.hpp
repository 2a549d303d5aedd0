// e^x for the screen of f64 outputs, several times as fast as the C library's.
#pragma once

#include "oracles/numbers/real.hpp"
#include "oracles/numbers/tile.hpp"

namespace ulpfuzz {

/// Within 2^-62 of the exact value.
Tile<Extended> screen_exp(const Tile<Extended>& x);

}  // namespace ulpfuzz
