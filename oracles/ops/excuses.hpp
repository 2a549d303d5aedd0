// Marking the elements for which the textbook method leaves the compute type's range.
#pragma once

#include "oracles/evaluate/reader.hpp"
#include "oracles/formula.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

/// Excuses the elements where `holds` is true of the tiles, unless they are NaN anyway. Most tiles
/// have none, and then `excused` stays empty, which keeps the judge on its fast path.
template <class Real, class Predicate, class... Tiles>
void excuse(Expected<Real>& result, const Predicate& holds, const Tiles&... tiles) {
  Tile<Real> marks = elementwise(
      [holds](Real exact, auto... values) {
        return Real(holds(values...) && !is_nan(exact) ? 1 : 0);
      },
      result.exact, tiles...);
  if (any_of(marks, [](const Real& mark) { return mark != 0; })) {
    result.excused = result.excused.empty() ? std::move(marks)
                                            : elementwise(std::plus<Real>(), result.excused, marks);
  }
}

/// `size` bounds what the method holds on the way to each element.
template <class Real>
void excuse_overflow(Expected<Real>& result, const Tile<Real>& size, const FloatFormat& compute) {
  const auto is_over = [limit = Real(overflow_limit(compute))](Real one) {
    return !(one <= limit);
  };
  if (any_of(size, is_over)) {
    excuse(result, is_over, size);
  }
}

}  // namespace ulpfuzz
