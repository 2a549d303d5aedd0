// Reads one output element beside its exact value, whether or not it is the worst.
#pragma once

#include "harness/protocol/messages.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// Sets only the element's output, index, `got` and `exact`. None for an integer.
std::optional<Element> watch(const Problem& problem, Outputs& outputs, const Watched& watched);

}  // namespace ulpfuzz
