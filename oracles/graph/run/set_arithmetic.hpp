// Exact arithmetic on sets of values. intervals.cpp adds the roundings of a kernel.
#pragma once

#include "oracles/numbers/value_set.hpp"

namespace ulpfuzz::traced {

/// Calls `visit` with each interval, and with each infinity as an interval from it to itself.
template <class Bound, class Visit>
void for_each_part(const ValueSet<Bound>& set, Visit visit) {
  std::ranges::for_each(set.intervals(), visit);
  if (set.has_positive_infinity) {
    visit(Interval<Bound>{infinity, infinity});
  }
  if (set.has_negative_infinity) {
    visit(Interval<Bound>{-infinity, -infinity});
  }
}

template <class Bound>
bool is_an_infinity(const Interval<Bound>& part) {
  return part.low == infinity || part.high == -infinity;
}

/// Calls `visit` with the results so far and each pair of parts. NaN passes through.
template <class Bound, class Visit>
ValueSet<Bound> over_pairs(const ValueSet<Bound>& a, const ValueSet<Bound>& b, Visit visit) {
  ValueSet<Bound> result;
  result.has_nan = a.has_nan || b.has_nan;
  for_each_part(a, [&](Interval<Bound> x) {
    for_each_part(b, [&](Interval<Bound> y) { visit(result, x, y); });
  });
  return result;
}

template <class Bound>
ValueSet<Bound> negated(const ValueSet<Bound>& a) {
  ValueSet<Bound> result;
  result.has_nan = a.has_nan;
  result.has_positive_infinity = a.has_negative_infinity;
  result.has_negative_infinity = a.has_positive_infinity;
  for (const auto& [low, high] : a.intervals()) {
    result.add(-high, -low);
  }
  return result;
}

template <class Bound>
ValueSet<Bound> magnitudes(const ValueSet<Bound>& a) {
  ValueSet<Bound> result;
  result.has_nan = a.has_nan;
  result.has_positive_infinity = a.has_infinity();
  for (const Interval<Bound>& x : a.intervals()) {
    result.add(x.least_magnitude(), x.most_magnitude());
  }
  return result;
}

/// Of a function that only rises or only falls from `start` on, and is NaN below that.
template <class Bound, class Function>
ValueSet<Bound> monotone(const ValueSet<Bound>& a, Function f,
                         std::type_identity_t<Bound> start = -infinity) {
  ValueSet<Bound> result;
  result.has_nan = a.has_nan;
  for_each_part(a, [&](Interval<Bound> x) {
    result.has_nan = result.has_nan || x.low < start;
    if (is_an_infinity(x)) {
      result.add(f(x.low));
    } else if (x.high >= start) {
      const Bound first = f(std::max(x.low, start));
      const Bound last = f(x.high);
      result.add(std::min(first, last), std::max(first, last));
    }
  });
  return result;
}

/// A set does not tell the sign of a zero, so one over it is either infinity.
template <class Bound>
ValueSet<Bound> reciprocal(const ValueSet<Bound>& a) {
  const auto inverse = [](Bound x) { return 1 / std::abs(x); };
  const auto of_positives = [&](const ValueSet<Bound>& side) {
    ValueSet<Bound> positives;
    positives.has_positive_infinity = side.has_positive_infinity;
    for (const Interval<Bound>& x : side.intervals()) {
      if (x.high >= 0) {
        positives.add(std::max<Bound>(x.low, 0), x.high);
      }
    }
    return monotone(positives, inverse);
  };
  ValueSet<Bound> result = of_positives(a);
  result.add(negated(of_positives(negated(a))));
  result.has_nan = a.has_nan;
  return result;
}

/// Of sin or cos, whose slope is at most 1.
template <class Bound, class Function>
ValueSet<Bound> wave(const ValueSet<Bound>& a, Function f) {
  ValueSet<Bound> result;
  result.has_nan = a.has_nan || a.has_infinity();
  for (const auto& [low, high] : a.intervals()) {
    const Bound width = high - low;
    const Bound centre = width < 4 ? f(low + width / 2) : 0;
    result.add(std::max<Bound>(centre - width / 2, -1), std::min<Bound>(centre + width / 2, 1));
  }
  return result;
}

template <class Bound>
ValueSet<Bound> exact_product(const ValueSet<Bound>& a, const ValueSet<Bound>& b) {
  return over_pairs(a, b, [](ValueSet<Bound>& result, Interval<Bound> x, Interval<Bound> y) {
    if (is_an_infinity(x) || is_an_infinity(y)) {
      const auto [endless, other] = is_an_infinity(x) ? std::pair(x.low, y) : std::pair(y.low, x);
      for (const Bound factor : {other.low, other.nearest_to(0), other.high}) {
        result.add(endless * factor);
      }
      return;
    }
    const auto times = [](Bound p, Bound q) { return p == 0 || q == 0 ? 0 : p * q; };
    const auto [low, high] = std::minmax(
        {times(x.low, y.low), times(x.low, y.high), times(x.high, y.low), times(x.high, y.high)});
    result.add(low, high);
  });
}

/// fmax returns the other operand where one is NaN.
template <class Bound>
ValueSet<Bound> larger(const ValueSet<Bound>& a, const ValueSet<Bound>& b) {
  ValueSet<Bound> result =
      over_pairs(a, b, [](ValueSet<Bound>& so_far, Interval<Bound> x, Interval<Bound> y) {
        const Interval<Bound> both{std::max(x.low, y.low), std::max(x.high, y.high)};
        if (is_an_infinity(both)) {
          so_far.add(both.low);
        } else {
          so_far.add(both.low, both.high);
        }
      });
  result.add(a.has_nan ? b : ValueSet<Bound>());
  result.add(b.has_nan ? a : ValueSet<Bound>());
  return result;
}

/// A kernel may test the opposite condition, so a NaN can give either answer.
template <class Bound>
ValueSet<Bound> chosen(const ValueSet<Bound>& condition, const ValueSet<Bound>& if_true,
                       const ValueSet<Bound>& if_false) {
  bool may_hold = condition.has_nan;
  bool may_fail = condition.has_nan;
  for_each_part(condition, [&](Interval<Bound> x) {
    may_hold = may_hold || x.most_magnitude() > 0;
    may_fail = may_fail || x.least_magnitude() == 0;
  });
  ValueSet<Bound> result = may_hold ? if_true : ValueSet<Bound>();
  result.add(may_fail ? if_false : ValueSet<Bound>());
  return result;
}

}  // namespace ulpfuzz::traced
