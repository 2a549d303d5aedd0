// Cases in which subnormal values reach the output of an op with several inputs. Where each input
// draws its values by itself, the others nearly always drown them.
#pragma once

#include "core/case/case.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Makes one floating-point input subnormal, and each other one 0, subnormal or near 1. It leaves a
/// case with only one such input as it is.
void draw_subnormal_values(Draw& draw, Case& test, const Signature& signature);

}  // namespace ulpfuzz
