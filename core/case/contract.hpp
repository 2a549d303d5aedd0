// Reads the values and the extents that a target declares that it takes.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Sets the `values`, `dims` and `contract` of a target from their words in the C ABI. Throws
/// UsageError.
void read_contract(const std::vector<std::string>& values, const std::vector<std::string>& dims,
                   const Signature& signature, TargetInfo& info);

}  // namespace ulpfuzz
