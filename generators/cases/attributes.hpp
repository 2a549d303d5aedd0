// The attributes of a case, other than its axis.
#pragma once

#include "core/case/target.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Draws those that the target leaves open. `modest` keeps windows small, since every element of a
/// large case pays for each tap. The shapes that follow are left to the caller.
void draw_attributes(Draw& draw, Case& test, const TargetInfo& target, const Signature& signature,
                     bool modest);

/// Sets those that the target fixes, which may depend on the shape.
void fix_attributes(Case& test, const TargetInfo& target, const Signature& signature);

/// One side of a window's kernel.
std::int64_t draw_kernel_side(Draw& draw, bool modest);

}  // namespace ulpfuzz
