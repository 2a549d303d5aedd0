// A sum or a maximum along one line, with its error bound.
#pragma once

#include <cmath>

#include "oracles/traced/run/intervals.hpp"

namespace ulpfuzz::traced {

template <class Real>
class Line {
 public:
  using Bound = BoundOf<Real>;

  /// What all lines of a fold share.
  struct Manner {
    Manner(const Node& node, const Step& step, const Precision& own)
        : precision(own),
          fold(node.fold),
          may_be_exact(node.may_be_exact),
          continues_sum(node.continues_sum),
          likely(precision.likely_at(node, step)),
          negligible(Bound(precision.tiny) * precision.compute.roundoff() / 4),
          limit(precision.compute.largest * (1 - 0x1p-10)),
          exact_up_to(1 / precision.compute.roundoff()) {}

    const Precision& precision;
    Fold fold;
    bool may_be_exact;
    bool continues_sum;
    Bound likely;
    Bound negligible;  ///< A kernel holds anything smaller as 0, which adds without rounding.
    Bound limit;
    Bound exact_up_to;
  };

  explicit Line(Fold fold) : high_(fold == Fold::maximum ? -infinity : -0.0) {}

  /// Takes in `count` elements of a block, `stride` apart.
  void add(const Manner& manner, const Block<Real>& block, int first, int count, int stride) {
    if constexpr (std::is_same_v<Real, double>) {
      if (stride == 1 && count >= 32 && block.terms.size() == 1 && !manner.continues_sum &&
          block.possible.empty() && add_in_vectors(manner, block, first, count)) {
        terms_ = std::max(terms_, block.terms[0]);
        return;
      }
    }
    for (int i = first; count > 0; --count, i += stride) {
      add(manner, block.value[i], block.error[i]);
      add_possible(manner, block, i);
      const Bound terms = block.terms[block.terms.size() == 1 ? 0 : i];
      terms_ = std::max(terms_, terms);
      live_ += manner.continues_sum ? terms - 1 : 0;
    }
  }

  void merge(const Manner& manner, const Line& later) {
    add_value(manner, later.high_);
    low_ += later.low_;
    inherited_ += later.inherited_;
    mass_ += later.mass_;
    live_ += later.live_;
    terms_ = std::max(terms_, later.terms_);
    upper_ = std::max(upper_, later.upper_);
    has_nan_ = has_nan_ || later.has_nan_;
    has_fraction_ = has_fraction_ || later.has_fraction_;
    follows_a_set_ = follows_a_set_ || later.follows_a_set_;
    possible_.merge(later.possible_);
  }

  void put(const Manner& manner, Block<Real>& block, std::int64_t i) const {
    block.value[i] = low_ == 0 ? high_ : Real(high_ + low_);
    block.error[i] = error(manner, static_cast<Bound>(block.value[i]));
    block.terms[i] = std::max(terms_, live_);
    set_possible(block, i, manner.precision, follows_a_set_, [&] {
      // A running mean takes differences, and a sum of sums may be taken as one.
      const bool any_sign = manner.fold == Fold::sum_for_mean || manner.continues_sum;
      return possible_.results(manner.fold, any_sign, manner.precision);
    });
  }

 private:
  void add_value(const Manner& manner, const Real& value) {
    if (manner.fold == Fold::maximum) {
      high_ = maximum(high_, value);
      return;
    }
    const Real sum = high_ + value;
    if constexpr (!std::is_same_v<Real, Multi>) {
      low_ += rounding_of_sum(high_, value, sum);
    }
    high_ = sum;
  }

  void add(const Manner& manner, const Real& value, Bound error) {
    add_value(manner, value);
    const auto near = static_cast<Bound>(value);
    inherited_ += error;
    has_nan_ = has_nan_ || (is_nan(near) && error < infinity);
    if (manner.fold == Fold::maximum) {
      // An element far below the top cannot reach it, however wrong it is.
      upper_ = std::max(upper_, near + manner.likely * error);
      return;
    }
    mass_ += is_finite(near) ? magnitude(near) : 0;
    live_ += manner.fold == Fold::sum_for_mean || magnitude(near) > manner.negligible ? 1 : 0;
    has_fraction_ = has_fraction_ || !manner.may_be_exact || std::floor(near) != near;
  }

  void add_possible(const Manner& manner, const Block<Real>& block, int i) {
    const auto value = static_cast<Bound>(block.value[i]);
    if (is_finite(value) && !block.has_set_at(i)) {
      possible_.add_bounded(manner.fold, value, block.error[i], magnitude(value), manner.precision);
    } else {
      possible_.add(manner.fold, possible_at(block, i, manner.precision), manner.precision);
      follows_a_set_ = follows_a_set_ || block.has_set_at(i);
    }
  }

  /// False if the elements need a look one by one.
  bool add_in_vectors(const Manner& manner, const Block<double>& block, int first, int count) {
    if (manner.fold == Fold::maximum) {
      return add_largest(manner, &block.value[first], &block.error[first], count);
    }
    const bool is_plain = block.reach < infinity && !manner.may_be_exact;
    if (is_plain) {
      add_finite(manner, &block.value[first], &block.error[first], count);
    }
    return is_plain;
  }

  ULPFUZZ_VECTOR_CLONES bool add_largest(const Manner& manner, const double* values,
                                         const double* errors, int count) {
    const auto likely = static_cast<double>(manner.likely);
    double top = -infinity;
    double upper = -infinity;
    double inherited = 0;
#pragma omp simd reduction(max : top, upper) reduction(+ : inherited)
    for (int i = 0; i < count; ++i) {
      top = at_least(top, values[i]);
      upper = at_least(upper, values[i] + likely * errors[i]);
      inherited += is_nan(values[i]) ? infinity : errors[i];
    }
    // NaN and the sign of zero are beyond a plain comparison.
    if (top == 0 || !is_finite(top) || !(inherited < infinity)) {
      return false;
    }
    add_value(manner, top);
    upper_ = std::max<Bound>(upper_, upper);
    possible_.add_bounded(manner.fold, top, (upper - top) / likely, 0, manner.precision);
    return true;
  }

  /// Chains of additions within a block are short enough to need no compensation.
  ULPFUZZ_VECTOR_CLONES void add_finite(const Manner& manner, const double* values,
                                        const double* errors, int count) {
    const double least = manner.fold == Fold::sum ? static_cast<double>(manner.negligible) : -1;
    double sum = -0.0;
    double inherited = 0;
    double mass = 0;
    double live = 0;
#pragma omp simd reduction(+ : sum, inherited, mass, live)
    for (int i = 0; i < count; ++i) {
      sum += values[i];
      inherited += errors[i];
      mass += std::abs(values[i]);
      live += std::abs(values[i]) > least ? 1 : 0;
    }
    add_value(manner, sum);
    possible_.add_bounded(manner.fold, sum, inherited, mass, manner.precision);
    inherited_ += inherited;
    mass_ += mass;
    live_ += live;
    has_fraction_ = true;
  }

  [[nodiscard]] Bound error(const Manner& manner, Bound value) const {
    if (has_nan_) {
      return 0;
    }
    // The errors of sums are no less than the magnitudes of all their terms.
    const Bound mass = manner.continues_sum ? std::max(mass_, inherited_) : mass_;
    const bool is_lost = !(inherited_ < infinity) || mass > manner.limit || is_nan(value) ||
                         (manner.fold == Fold::sum_for_mean && !is_finite(value));
    if (is_lost || !is_finite(value)) {
      return is_lost ? infinity : 0;
    }
    if (manner.fold == Fold::maximum) {
      return std::max<Bound>(upper_ - value, 0) / manner.likely;
    }
    // Whole numbers with an absolute sum up to this add without rounding, in any order.
    const bool is_exact = !has_fraction_ && inherited_ == 0 && mass_ <= manner.exact_up_to;
    return is_exact ? 0 : std::max(inherited_, mass_);
  }

  Real high_;
  Real low_ = 0;
  Bound inherited_ = 0;
  Bound mass_ = 0;
  Bound live_ = 0;
  Bound terms_ = 1;
  Bound upper_ = -infinity;
  bool has_nan_ = false;  ///< One that the inputs brought.
  bool has_fraction_ = false;
  bool follows_a_set_ = false;
  PossibleFold<Bound> possible_;
};

}  // namespace ulpfuzz::traced
