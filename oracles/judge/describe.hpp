// Putting an element into words and digits.
#pragma once

#include <vector>

#include <ulpfuzz/verdict.hpp>

#include "oracles/numbers/real.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// 20 decimal and 18 hexadecimal digits: enough to place a value between two f64s.
Numeral numeral_of(const Multi& value);

Numeral numeral_of_bits(Dtype dtype, std::uint64_t bits);

/// The input elements that an output element is made from; of a long line, the nearest few.
std::vector<InputValue> inputs_behind(const Signature& signature, const Problem& problem,
                                      int output, const Shape& position, std::int64_t terms);

}  // namespace ulpfuzz
