// The ops that ulpfuzz has oracles for.
#pragma once

#include <vector>

#include <ulpfuzz/signature.hpp>

namespace ulpfuzz {

/// Sorted by name.
std::vector<Signature> op_signatures();

}  // namespace ulpfuzz
