// What a case costs.
#pragma once

#include <cstdint>

#include "core/case/case.hpp"

namespace ulpfuzz {

struct Work {
  std::int64_t bytes = 0;  ///< Each input read once and each output written once.
  std::int64_t flops = 0;  ///< Of an op that multiplies matrices; otherwise 0.
};

/// An input that is read only here and there counts for no more than is read of it.
Work work_of(const Case& test, const Signature& signature);

/// What time grows with: the terms of all output elements, or else the largest operand's elements.
std::int64_t effort_of(const Case& test, const Signature& signature);

/// The most terms that an oracle which may sample is to evaluate: 2^28, or twice the elements of
/// all operands.
std::int64_t sample_effort(const Case& test);

/// What the oracle's time grows with.
std::int64_t judged_effort(const Case& test, const Signature& signature);

/// The op's typical case, with about `elements` in its largest operand. A product of matrices gets
/// fewer, so that its effort stays within 256 times that.
Case sized_case(const Signature& signature, Dtype dtype, std::int64_t elements);

}  // namespace ulpfuzz
