// Value ranges that find faults whatever the op.
#pragma once

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "core/case/values.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Any range: from the subnormals to the edge of overflow, the limits of exp, ties and specials.
Values any_magnitudes(Draw& draw, Dtype dtype, Content content);

/// Values of moderate size that differ from their neighbours, so that a wrong index shows.
Values plain_magnitudes(Draw& draw, Dtype dtype, Content content);

}  // namespace ulpfuzz
