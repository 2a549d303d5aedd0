// Goes over the outputs of a case a window at a time, on all cores.
#pragma once

#include "oracles/graph/run/evaluator.hpp"

namespace ulpfuzz::traced {

/// Takes a block of result number `result`. Called from many threads.
template <class Real>
using TakeWindow = std::function<void(int thread, int result, const Region& region,
                                      const SharedBlock<Real>& block)>;

/// Visits every element of the nodes once; or a sample of them, if the problem allows it and they
/// cost far more than the operands do. Results of one shape share their work, and so do all results
/// of a case that fits in memory.
template <class Real>
void for_each_window(Setting<Real>& setting, std::span<const int> nodes,
                     const TakeWindow<Real>& take);

}  // namespace ulpfuzz::traced
