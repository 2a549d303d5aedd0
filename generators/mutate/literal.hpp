// Reduces a failing case to the few input values that its wrong element depends on.
#pragma once

#include <optional>
#include <vector>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Cuts the case down to the line that the first output's element at `position` depends on, and
/// writes that line's random values out as a list. Random values change with the shape, so a fault
/// that needs a rare value would not shrink otherwise. Returns nothing if the line is too long to
/// read, or has no random values.
std::optional<Case> literal_line(const Case& test, const Signature& signature,
                                 const Shape& position);

/// Returns up to a few thousand of an input's values on that line, or none if the op has no lines.
std::vector<double> sample_of_line(const Case& test, const Signature& signature,
                                   const Shape& position, int input);

}  // namespace ulpfuzz
