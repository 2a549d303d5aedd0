// A compensated running sum for each of several lines.
#pragma once

#include "oracles/numbers/real.hpp"
#include "oracles/numbers/tile.hpp"

namespace ulpfuzz {

/// The error does not grow with the number of additions.
template <class Real>
struct Total {
  Tile<Real> high;
  Tile<Real> low;

  /// Starts from -0, which leaves the sign of a first zero as it is.
  explicit Total(std::int64_t lines) : high(lines, Real(-0.0)), low(lines, Real(0)) {}

  void add(const Tile<Real>& terms) {
    each<Real>(high.size(), [high = high.data(), low = low.data(), term = terms.data()](int i) {
      const Real sum = high[i] + term[i];
      low[i] += rounding_of_sum(high[i], term[i], sum);
      high[i] = sum;
    });
  }

  void add(const Total& other) {
    add(other.high);
    low = elementwise(std::plus<Real>(), low, other.low);
  }

  void multiply(const Tile<Real>& factors) {
    high = elementwise(std::multiplies<Real>(), high, factors);
    low = elementwise(std::multiplies<Real>(), low, factors);
  }

  static Real joined(const Real& high, const Real& low) {
    return low == 0 ? high : Real(high + low);
  }

  [[nodiscard]] Tile<Real> value() const {
    return elementwise([](Real high, Real low) { return joined(high, low); }, high, low);
  }
};

}  // namespace ulpfuzz
