// The functions whose results are whole numbers, for one value in any number type.
#pragma once

#include <cmath>

#include "oracles/graph/graph.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz::traced {

template <class Real>
Real whole_value(Unary function, const Real& x) {
  using std::floor;
  using std::logb;
  using std::rint;
  if (function == Unary::logb) {
    return x == 0 ? Real(-infinity) : (is_finite(x) ? Real(logb(x)) : magnitude(x));
  }
  if (function == Unary::rint) {
    return rint(x);
  }
  return function == Unary::trunc && x < 0 ? Real(-floor(Real(-x))) : Real(floor(x));
}

/// Of either sign.
template <class Real>
bool is_power_of_two(const Real& x) {
  const auto near = static_cast<double>(x);
  return near == x && near != 0 && is_finite(near) && binade_of(near) == std::abs(near);
}

}  // namespace ulpfuzz::traced
