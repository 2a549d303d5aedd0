// A set of floating-point values: a few intervals of finite ones, and perhaps NaN or infinities.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>

#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

/// Error bounds need the range of a value, but not its precision.
template <class Real>
using BoundOf = std::conditional_t<std::is_same_v<Real, double>, double, Extended>;

/// The finite numbers from `low` to `high`. An infinite end means that there is no bound there.
template <class Bound>
struct Interval {
  Bound low = 0;
  Bound high = 0;

  [[nodiscard]] Bound nearest_to(Bound value) const { return std::clamp(value, low, high); }
  [[nodiscard]] Bound least_magnitude() const { return std::abs(nearest_to(0)); }
  [[nodiscard]] Bound most_magnitude() const { return std::max(-low, high); }
};

/// It may hold more than was added, and never holds less.
template <class Bound>
class ValueSet {
 public:
  bool has_nan = false;
  bool has_positive_infinity = false;
  bool has_negative_infinity = false;

  static ValueSet between(Bound low, Bound high) {
    ValueSet set;
    set.add(low, high);
    return set;
  }

  static ValueSet anything() {
    ValueSet set = between(-infinity, infinity);
    set.has_nan = set.has_positive_infinity = set.has_negative_infinity = true;
    return set;
  }

  /// Ascending and apart.
  [[nodiscard]] std::span<const Interval<Bound>> intervals() const {
    return std::span(intervals_).first(count_);
  }

  [[nodiscard]] bool has_infinity() const { return has_positive_infinity || has_negative_infinity; }
  [[nodiscard]] bool empty() const { return count_ == 0 && !has_nan && !has_infinity(); }

  /// Of a finite value.
  [[nodiscard]] bool has(Bound value) const {
    return count_ > 0 && interval_nearest_to(value).nearest_to(value) == value;
  }

  /// From the least finite value to the largest. The set needs an interval.
  [[nodiscard]] Interval<Bound> hull() const {
    return {intervals().front().low, intervals().back().high};
  }

  /// The interval that is closest to a finite value. The set needs one.
  [[nodiscard]] Interval<Bound> interval_nearest_to(Bound value) const {
    return *std::ranges::min_element(intervals(), {}, [value](const Interval<Bound>& one) {
      return std::abs(one.nearest_to(value) - value);
    });
  }

  /// One value of any class.
  void add(Bound value) {
    if (std::isfinite(value)) {
      add(value, value);
    } else if (std::isnan(value)) {
      has_nan = true;
    } else {
      (value > 0 ? has_positive_infinity : has_negative_infinity) = true;
    }
  }

  /// An end that is NaN is no bound. One that overflowed inwards stops at the largest number.
  void add(Bound low, Bound high) {
    constexpr Bound largest = std::numeric_limits<Bound>::max();
    const Interval<Bound> added{std::isnan(low) ? Bound(-infinity) : std::min(low, largest),
                                std::isnan(high) ? Bound(infinity) : std::max(high, -largest)};
    if (count_ == 0 || (count_ < most_intervals && intervals_[count_ - 1].high < added.low)) {
      intervals_[count_++] = added;
    } else {
      insert(added);
    }
  }

  void add(const ValueSet& other) {
    for (const auto& [low, high] : other.intervals()) {
      add(low, high);
    }
    add_specials_of(other);
  }

  void add_specials_of(const ValueSet& other) {
    has_nan = has_nan || other.has_nan;
    has_positive_infinity = has_positive_infinity || other.has_positive_infinity;
    has_negative_infinity = has_negative_infinity || other.has_negative_infinity;
  }

 private:
  /// Enough for a result itself and for what each of the two infinities becomes.
  static constexpr std::size_t most_intervals = 3;

  void insert(Interval<Bound> added) {
    std::array<Interval<Bound>, most_intervals + 1> all;
    std::size_t count = 0;
    std::size_t i = 0;
    for (; i < count_ && intervals_[i].high < added.low; ++i) {
      all[count++] = intervals_[i];
    }
    for (; i < count_ && intervals_[i].low <= added.high; ++i) {
      added = {std::min(added.low, intervals_[i].low), std::max(added.high, intervals_[i].high)};
    }
    all[count++] = added;
    for (; i < count_; ++i) {
      all[count++] = intervals_[i];
    }
    if (count > most_intervals) {
      close_narrowest_gap(all);
    }
    count_ = std::min(count, most_intervals);
    std::copy_n(all.begin(), count_, intervals_.begin());
  }

  static void close_narrowest_gap(std::array<Interval<Bound>, most_intervals + 1>& all) {
    const auto gap_after = [&](std::size_t i) { return all[i + 1].low - all[i].high; };
    std::size_t narrowest = 0;
    for (std::size_t i = 1; i < most_intervals; ++i) {
      narrowest = gap_after(i) < gap_after(narrowest) ? i : narrowest;
    }
    all[narrowest + 1].low = all[narrowest].low;
    for (std::size_t i = narrowest; i < most_intervals; ++i) {
      all[i] = all[i + 1];
    }
  }

  std::size_t count_ = 0;
  std::array<Interval<Bound>, most_intervals> intervals_ = {};
};

}  // namespace ulpfuzz
