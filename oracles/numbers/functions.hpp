// The elementary functions of whole tiles: vectors for double, the C library for Extended (but for
// exp), and MPFR for Multi. All follow C's rules for special values.
#pragma once

#include "oracles/numbers/tile.hpp"

namespace ulpfuzz {

enum class Function { exp, expm1, log, log1p, sin, cos, tanh, erf, erfc };

template <class Real>
Tile<Real> function_of(Function function, const Tile<Real>& x);

template <class Real>
Tile<Real> power_of(const Tile<Real>& base, const Tile<Real>& exponent);

}  // namespace ulpfuzz
