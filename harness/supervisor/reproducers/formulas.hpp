// An input's values as source text that gives the bits of generators/values/program.hpp.
#pragma once

#include <string>

#include "core/case/case.hpp"

namespace ulpfuzz {

enum class Language { cpp, python };

/// Defines `NAME_bits(i)`, the stored bits at a row-major index: literally for a small input, and
/// otherwise through the helpers that both languages' parts define alike. In Python, `i` is an
/// array.
std::string bits_function(const Case& test, const Operand& input, Language language);

/// The arguments by which the helpers `encode` and `decode` know a float format.
std::string format_arguments(Dtype dtype);

}  // namespace ulpfuzz
