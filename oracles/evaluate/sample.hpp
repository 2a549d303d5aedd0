// Which parts of an output to judge, where the oracle costs far more than the output does.
#pragma once

#include <vector>

#include "oracles/problem.hpp"

namespace ulpfuzz {

/// An output in `count` consecutive pieces, each of `elements` but for the last, which together
/// take `terms` to evaluate.
struct Pieces {
  std::int64_t count = 0;
  std::int64_t elements = 1;
  double terms = 0;
};

/// Ascending. All of them, unless the terms pass `sample_effort`.
/// Then one from each stretch of the output, both ends, and both sides of index 2^31 and 2^32.
std::vector<std::int64_t> sample_of(const Problem& problem, const Pieces& pieces);

}  // namespace ulpfuzz
