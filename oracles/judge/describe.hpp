// Putting an element into words and digits.
#pragma once

#include <vector>

#include "core/case/verdict.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// 20 decimal and 18 hexadecimal digits: enough to place a value between two f64s.
Numeral numeral_of(const Multi& value);

Numeral numeral_of_bits(Dtype dtype, std::uint64_t bits);

/// The input elements that an output element is made from; of a long line, the nearest few.
std::vector<InputValue> inputs_behind(const Op& op, const Problem& problem, const Operand& output,
                                      std::int64_t index, std::int64_t terms);

}  // namespace ulpfuzz
