// The part of a C++ reproducer that is particular to its case.
#pragma once

#include "harness/supervisor/reproducers/fault.hpp"

namespace ulpfuzz {

/// The inputs' formulas and `run()`, which gives whether the fault is gone.
std::string cpp_main(const Fault& fault, double timeout_seconds);

/// As a literal of C++.
std::string cpp_string(std::string_view text);

}  // namespace ulpfuzz
