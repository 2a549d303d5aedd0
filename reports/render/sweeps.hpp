// The results of a sweep, as text.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// How many inputs were tried, the largest ULP error, and the element that has it. Empty for a
/// result that is of no sweep.
std::string sweep_text(const Result& result);

}  // namespace ulpfuzz
