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

#include "oracles/numbers/value_set.hpp"
#include "oracles/traced/run/bounds.hpp"

namespace ulpfuzz::traced {

/// The values that a first-order bound allows; anything, if the error is not finite.
template <class Bound>
ValueSet<Bound> values_around(Bound value, Bound error, const Precision& precision);

template <class Real>
ValueSet<BoundOf<Real>> possible_at(const Block<Real>& block, int i, const Precision& precision) {
  if (block.has_set_at(i)) {
    return block.possible[i];
  }
  return values_around(static_cast<BoundOf<Real>>(block.value[i]), block.error[i], precision);
}

/// Gives element `i` the set that `find` makes, unless its value and error say all there is to say.
/// `follows_a_set` tells whether it is made from an element that has a set.
template <class Real, class Find>
void set_possible(Block<Real>& block, std::int64_t i, const Precision& precision,
                  bool follows_a_set, Find find) {
  using Bound = BoundOf<Real>;
  const auto value = static_cast<Bound>(block.value[i]);
  const bool is_lost = !(block.error[i] < infinity);
  const bool may_overflow =
      is_finite(value)
          ? magnitude(value) + precision.likely * block.error[i] > precision.compute.largest
          : follows_a_set;
  if (!is_lost && !may_overflow) {
    return;
  }
  if (block.possible.empty()) {
    block.possible = {block.value.size(), ValueSet<Bound>()};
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

/// The results of a sum or a maximum, in any order of its terms.
template <class Bound>
class PossibleFold {
 public:
  /// Finite terms with bounds: their sum or maximum, its error, and for a sum their magnitudes.
  void add_bounded(Fold fold, Bound value, Bound error, Bound mass, const Precision& precision) {
    if (fold == Fold::maximum) {
      const Bound radius = precision.widest * error;
      floor_ = std::max(floor_, value - radius);
      lowest_ = std::min(lowest_, value - radius);
      highest_ = std::max(highest_, value + radius);
      return;
    }
    const Bound radius = precision.widest * (error + mass);
    low_ += value - radius;
    high_ += value + radius;
    positive_ += (mass + value) / 2 + precision.likely * error;
    negative_ += (mass - value) / 2 + precision.likely * error;
  }

  void add(Fold fold, const ValueSet<Bound>& term, const Precision& precision);
  void merge(const PossibleFold& other);

  /// With `any_sign`, a kernel's own partial results can overflow in either direction.
  [[nodiscard]] ValueSet<Bound> results(Fold fold, bool any_sign, const Precision& precision) const;

 private:
  // Of a sum: its bounds, and the most that its terms of each sign add up to.
  Bound low_ = 0;
  Bound high_ = 0;
  Bound positive_ = 0;
  Bound negative_ = 0;
  // Of a maximum: what it is sure to reach, and the extremes of all finite terms.
  Bound floor_ = -infinity;
  Bound lowest_ = infinity;
  Bound highest_ = -infinity;
  bool may_be_finite_ = true;
  bool has_nan_ = false;
  bool has_positive_infinity_ = false;
  bool has_negative_infinity_ = false;
};

}  // namespace ulpfuzz::traced
