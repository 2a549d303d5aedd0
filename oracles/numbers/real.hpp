// The number types that formulas are generic in, one for each tier.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <boost/multiprecision/mpfr.hpp>

namespace ulpfuzz {

/// Screens f64 outputs. Beside 11 more bits it has a wider exponent range, so unlike double-double
/// it measures fractions of a ULP among subnormals and at the edge of overflow.
using Extended = long double;
static_assert(std::numeric_limits<Extended>::digits >= 64, "f64 outputs need a wider screen");

/// The authority: 50 decimal digits, every operation correctly rounded.
using Multi = boost::multiprecision::number<
    boost::multiprecision::mpfr_float_backend<50, boost::multiprecision::allocate_stack>,
    boost::multiprecision::et_off>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class Real>
Real magnitude(const Real& value) {
  using std::abs;
  return abs(value);
}

template <class Real>
Real root(const Real& x) {
  using std::sqrt;
  return sqrt(x);
}

template <class Real>
bool is_nan(const Real& value) {
  using std::isnan;
  return isnan(value);
}

template <class Real>
bool is_finite(const Real& value) {
  return magnitude(value) < infinity;
}

template <class Real>
Real at_least(const Real& value, const Real& floor) {
  return value < floor ? floor : value;
}

/// IEEE 754's maximum: NaN wins, and +0 is above -0.
template <class Real>
Real maximum(const Real& a, const Real& b) {
  if constexpr (std::is_integral_v<Real>) {
    return a > b ? a : b;
  } else {
    const Real tie = a == 0 ? Real(a + b) : a;
    const Real larger = a > b ? a : b;
    return is_nan(a) ? a : (a == b ? tie : larger);
  }
}

/// What rounding took from `sum` = a + b (Knuth's two-sum), or 0 if the sum is not finite.
template <class Real>
Real rounding_of_sum(const Real& a, const Real& b, const Real& sum) {
  const Real from_b = sum - a;
  const Real lost = (a - (sum - from_b)) + (b - from_b);
  return is_finite(sum) ? lost : Real(0);
}

/// Pi to the precision of `Real`.
template <class Real>
Real pi() {
  using std::acos;
  return acos(Real(-1));
}

}  // namespace ulpfuzz
