// Which parts of an output to judge, where the oracle costs far more than the output does.
#pragma once

#include <functional>
#include <vector>

#include "oracles/problem.hpp"

namespace ulpfuzz {

/// An output in `count` consecutive pieces, each of `elements` but for the last, which together
/// take `terms` to evaluate.
struct Pieces {
  std::int64_t count = 0;
  std::int64_t elements = 1;
  double terms = 0;
  /// The least range of the output that holds a piece, if the pieces are not consecutive.
  std::function<Range(std::int64_t)> span = {};
};

/// Ascending. All of them, unless the terms pass `sample_effort`.
/// Then one from each stretch of the output, both ends, and both sides of index 2^31 and 2^32.
/// If the problem has a focus, only the pieces that touch it count.
std::vector<std::int64_t> sample_of(const Problem& problem, const Pieces& pieces);

}  // namespace ulpfuzz
