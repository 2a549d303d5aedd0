// The nodes that have no operands.
#pragma once

#include "oracles/graph/run/evaluator.hpp"

namespace ulpfuzz::traced {

template <class Real>
Block<Real> leaf_block(const Setting<Real>& setting, const Part& part, int thread);

}  // namespace ulpfuzz::traced
