// The values of a case's inputs.
#pragma once

#include "core/case/case.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Draws each input's values on its own, once the shapes are set. `sharp` keeps to values under
/// which one lost or misplaced element shows, however long the line: large cases are too few to
/// spend on others.
void draw_values(Draw& draw, Case& test, const Signature& signature, bool sharp);

}  // namespace ulpfuzz
