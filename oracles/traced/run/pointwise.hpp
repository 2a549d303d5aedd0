// A pointwise step over blocks of one size.
#pragma once

#include "oracles/traced/run/bounds.hpp"

namespace ulpfuzz::traced {

template <class Real>
Block<Real> pointwise_block(const Node& node, const Step& step, const Precision& precision,
                            std::span<const SharedBlock<Real>> operands);

}  // namespace ulpfuzz::traced
