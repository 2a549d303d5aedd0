// Layouts, within what a target takes.
#pragma once

#include "core/case/target.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Gives each operand a layout of its own, and may put the output in place. `compact` leaves out
/// those with gaps, which would multiply the memory that a large case needs.
void draw_layouts(Draw& draw, Case& test, const TargetInfo& target, const Signature& signature,
                  bool compact);

/// Stretches one operand's strides so that its storage spans just over `span` elements.
void stretch_layout(Draw& draw, Case& test, const TargetInfo& target, std::int64_t span);

}  // namespace ulpfuzz
