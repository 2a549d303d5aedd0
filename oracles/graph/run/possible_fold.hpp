// What a sound kernel can hold after a fold with lost terms. intervals.hpp explains the idea.
#pragma once

#include "oracles/graph/run/intervals.hpp"

namespace ulpfuzz::traced {

/// The results of a sum or a maximum, in any order of its terms.
template <class Bound>
class PossibleFold {
 public:
  /// Finite terms with bounds: their sum or maximum, its allowed error, and for a sum their
  /// magnitudes.
  void add_bounded(Fold fold, Bound value, Bound error, Bound mass, const Precision& precision) {
    if (!is_sum(fold)) {
      const Bound radius = error;
      floor_ = std::max(floor_, value - radius);
      lowest_ = std::min(lowest_, value - radius);
      highest_ = std::max(highest_, value + radius);
      return;
    }
    const Bound radius = error + precision.widest * mass;
    low_ += value - radius;
    high_ += value + radius;
    positive_ += (mass + value) / 2 + error;
    negative_ += (mass - value) / 2 + error;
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

template <class Bound>
void PossibleFold<Bound>::add(Fold fold, const ValueSet<Bound>& term, const Precision& precision) {
  has_nan_ = has_nan_ || term.has_nan;
  has_positive_infinity_ = has_positive_infinity_ || term.has_positive_infinity;
  has_negative_infinity_ = has_negative_infinity_ || term.has_negative_infinity;
  // A maximum passes over -inf, and fmax over NaN.
  const bool may_vanish = !is_sum(fold) && (term.has_nan || term.has_negative_infinity);
  if (term.intervals().empty()) {
    may_be_finite_ = may_be_finite_ && may_vanish;
    return;
  }
  const Interval<Bound> hull = term.hull();
  if (!is_sum(fold)) {
    floor_ = may_vanish ? floor_ : std::max(floor_, hull.low);
    lowest_ = std::min(lowest_, hull.low);
    highest_ = std::max(highest_, hull.high);
    return;
  }
  const auto [low, high] = stretched<Bound>(hull, precision.widest);
  low_ += low;
  high_ += high;
  positive_ += std::max<Bound>(high, 0);
  negative_ += std::max<Bound>(-low, 0);
}

template <class Bound>
void PossibleFold<Bound>::merge(const PossibleFold& other) {
  low_ += other.low_;
  high_ += other.high_;
  positive_ += other.positive_;
  negative_ += other.negative_;
  floor_ = std::max(floor_, other.floor_);
  lowest_ = std::min(lowest_, other.lowest_);
  highest_ = std::max(highest_, other.highest_);
  may_be_finite_ = may_be_finite_ && other.may_be_finite_;
  has_nan_ = has_nan_ || other.has_nan_;
  has_positive_infinity_ = has_positive_infinity_ || other.has_positive_infinity_;
  has_negative_infinity_ = has_negative_infinity_ || other.has_negative_infinity_;
}

template <class Bound>
ValueSet<Bound> PossibleFold<Bound>::results(Fold fold, bool any_sign,
                                             const Precision& precision) const {
  ValueSet<Bound> set;
  set.has_nan = has_nan_;
  set.has_positive_infinity = has_positive_infinity_;
  if (!is_sum(fold)) {
    set.has_negative_infinity = floor_ == -infinity;
    if (may_be_finite_ && lowest_ <= highest_) {
      set.add(std::max(floor_, lowest_), highest_);
    }
    return with_overflows(set, precision);
  }
  if (may_be_finite_) {
    set.add(low_, high_);
  }
  const double limit = overflow_limit(precision.compute);
  set.has_positive_infinity = has_positive_infinity_ || any_sign || !(positive_ <= limit);
  set.has_negative_infinity = has_negative_infinity_ || any_sign || !(negative_ <= limit);
  // A compensated sum turns any infinity into NaN.
  set.has_nan = has_nan_ || set.has_infinity();
  return set;
}

}  // namespace ulpfuzz::traced
