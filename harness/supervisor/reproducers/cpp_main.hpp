// The part of a C++ reproducer that is particular to its case.
#pragma once

#include "harness/supervisor/reproducers/fault.hpp"

namespace ulpfuzz {

/// Returns the source of a function for each input's bits, and of `run()`, which calls the target
/// and returns whether the fault is gone.
std::string cpp_main(const Fault& fault, double timeout_seconds);

/// Returns the text as a C++ string literal.
std::string cpp_string(std::string_view text);

}  // namespace ulpfuzz
