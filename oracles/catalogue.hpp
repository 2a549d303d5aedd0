// The ops that ulpfuzz has oracles for.
#pragma once

#include <vector>

#include "core/case/signature.hpp"

namespace ulpfuzz {

/// Sorted by name.
std::vector<Signature> op_signatures();

/// Adds the op of a traced formula, unless it is there already. No case may be under way. Throws
/// UsageError, with the place in the formula's source.
void define_op(std::string_view text);

}  // namespace ulpfuzz
