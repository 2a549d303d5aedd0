// Writes source code that computes the same input bits as generators/values/program.hpp.
#pragma once

#include <string>

#include "core/case/case.hpp"

namespace ulpfuzz {

enum class Language { cpp, python };

/// Returns the source of a function `NAME_bits(i)`, which returns the bits of the element at
/// row-major index `i`. A small input is a table of literals. A larger one calls the functions in
/// parts/values.hpp, or their equivalents in Python, where `i` is an array of indices.
std::string bits_function(const Case& test, const Operand& input, Language language);

/// Returns the arguments that name a float format to a reproducer's `encode` and `decode`.
std::string format_arguments(Dtype dtype);

}  // namespace ulpfuzz
