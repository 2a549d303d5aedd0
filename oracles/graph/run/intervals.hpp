// What a sound kernel can hold at a step that has no first-order error bound.
//
// Once a step may overflow, a kernel holds either the true value (it has a wider type, or another
// order of operations), or an infinity or NaN. From there on, each element carries the set of all
// these, and every further step maps the set by interval arithmetic and widens it by its own
// rounding. So rsqrt of a sum that may overflow is near its true value or is 0, and nothing
// between. The same arithmetic serves near a pole, and where the argument of exp is uncertain.
//
// Operands count as independent, so a set can be too large, but never too small.
#pragma once

#include <span>

#include "oracles/graph/run/precision.hpp"
#include "oracles/graph/run/schedule.hpp"

namespace ulpfuzz::traced {

/// The values within `allowed` of a value; anything, if that is not finite.
template <class Real>
ValueSet<Real> values_around(Real value, Real allowed, const Precision& precision);

template <class Real>
ValueSet<Real> possible_at(const Block<Real>& block, int i, Real allowed,
                           const Precision& precision) {
  return block.has_set_at(i) ? block.possible[i]
                             : values_around(block.value[i], allowed, precision);
}

/// Gives element `i` the set that `find` makes, unless its value and error say all there is to say.
/// `follows_a_set` tells whether it is made from an element that has a set.
template <class Real, class Find>
void set_possible(Block<Real>& block, int i, Real allowed, const Precision& precision,
                  bool follows_a_set, Find find) {
  const Real value = block.value[i];
  const bool is_lost = block.is_lost_at(i);
  const bool may_overflow =
      is_finite(value) ? magnitude(value) + allowed > precision.compute.largest : follows_a_set;
  if (!is_lost && !may_overflow) {
    return;
  }
  if (block.possible.empty()) {
    block.possible = {block.size(), ValueSet<Real>()};
  }
  block.possible[i] = find();
  // inf - inf and 0 * inf have no value. A kernel may guard that step, or any later one, by giving
  // 0 or by leaving an infinity as it is.
  if (is_lost && is_nan(value)) {
    for (const double guarded : {0.0, infinity, -infinity, not_a_number}) {
      block.possible[i].add(guarded);
    }
  }
}

/// The results of a pointwise step. `has_bound` says that the first operand has a finite error.
template <class Bound>
ValueSet<Bound> possible_results(const Node& node, const Step& step, const Precision& precision,
                                 std::span<const ValueSet<Bound>> operands, bool has_bound);

/// Adds the infinities that the finite values become in a kernel, where they are too large for it.
template <class Bound>
ValueSet<Bound> with_overflows(ValueSet<Bound> set, const Precision& precision) {
  if (!set.intervals().empty()) {
    const double limit = overflow_limit(precision.compute);
    set.has_positive_infinity = set.has_positive_infinity || set.hull().high > limit;
    set.has_negative_infinity = set.has_negative_infinity || set.hull().low < -limit;
  }
  return set;
}

/// Moves each end outwards by a share of its own size.
template <class Bound>
Interval<Bound> stretched(const Interval<Bound>& x, Bound share) {
  return {x.low * (x.low > 0 ? 1 - share : 1 + share),
          x.high * (x.high < 0 ? 1 - share : 1 + share)};
}

}  // namespace ulpfuzz::traced
