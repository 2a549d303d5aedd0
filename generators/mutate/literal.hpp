// From a failing element to the few values behind it.
#pragma once

#include <optional>
#include <vector>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// The case cut down to the line behind the first output's element at `position`, with the values
/// that were drawn for it spelled out. Random values change with the shape, so a fault that takes a
/// rare value would not shrink otherwise. None if the line is too long to read, or nothing is
/// drawn.
std::optional<Case> literal_line(const Case& test, const Signature& signature,
                                 const Shape& position);

/// Some thousands at most of the values that an input has on that line. None if the op has no
/// lines.
std::vector<double> sample_of_line(const Case& test, const Signature& signature,
                                   const Shape& position, int input);

}  // namespace ulpfuzz
