// The screen of an op of one narrow input, with its costly part worked out once for each value.
#pragma once

#include <functional>

#include "oracles/evaluate/reader.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// Each element of the result must follow from that of `x` alone.
using CostlyPart = std::function<Tile<double>(const Tile<double>& x)>;
using CheapPart = std::function<Expected<double>(const Tile<double>& x, Tile<double> costly)>;

/// Gives `cheap(x, costly(x))` of the first input. A large case of 16 bits or fewer takes the
/// costly part from a table. A table of the whole result would be too large for the cache.
FormulaOf<double> tabulated_formula(CostlyPart costly, CheapPart cheap);

}  // namespace ulpfuzz
