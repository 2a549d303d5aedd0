// Marking the elements for which the textbook method leaves the compute type's range.
#pragma once

#include "oracles/evaluate/reader.hpp"
#include "oracles/formula.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

/// Most tiles have no marks, and then `excused` stays empty, which keeps the judge on its fast
/// path.
template <class Real>
void add_excuses(Expected<Real>& result, Tile<Real> marks) {
  if (any_of(marks, [](const Real& mark) { return mark != 0; })) {
    result.excused = result.excused.empty() ? std::move(marks)
                                            : elementwise(std::plus<Real>(), result.excused, marks);
  }
}

/// Excuses the elements where `holds` is true of the tiles, unless they are NaN anyway.
template <class Real, class Predicate, class... Tiles>
void excuse(Expected<Real>& result, const Predicate& holds, const Tiles&... tiles) {
  const auto mark = [holds](Real exact, auto... values) {
    return Real(holds(values...) && !is_nan(exact) ? 1 : 0);
  };
  add_excuses(result, elementwise(mark, result.exact, tiles...));
}

/// Lets excused element `i` be any finite value from `low` to `high`.
template <class Real>
void permit(Expected<Real>& result, int i, const Real& low, const Real& high) {
  using Bound = BoundOf<Real>;
  if (result.permitted.empty()) {
    result.permitted = {result.exact.size(), ValueSet<Bound>()};
  }
  result.permitted[i].add(static_cast<Bound>(low), static_cast<Bound>(high));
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
