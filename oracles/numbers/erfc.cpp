// For x >= 0, (1 + 2x) e^(x^2) erfc(x) lies between 1 and 1.3 and is smooth in (x - k) / (x + k),
// as Shepherd and Laframboise (1981) found. The polynomial is fitted when it is first needed.
#include "oracles/numbers/erfc.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "oracles/numbers/functions.hpp"

namespace ulpfuzz {
namespace {

constexpr int terms = 22;
constexpr double pivot = 4;
constexpr double last = 28;  ///< Beyond it, erfc is below the least double.

template <class Real>
using Polynomial = std::array<Real, terms>;

/// Takes 0 to `last` to -1 to 1.
constexpr double stretch = (last + 2 * pivot) / last;
double mapped(double x, double over_sum) { return (stretch * x - pivot) * over_sum; }

/// Interpolates at Chebyshev's nodes.
Polynomial<double> fit() {
  Polynomial<long double> sum = {};
  Polynomial<long double> earlier = {0, 1};  // T(-1) is T(1).
  Polynomial<long double> chebyshev = {1};
  for (int degree = 0; degree < terms; ++degree) {
    long double weight = 0;
    for (int node = 0; node < terms; ++node) {
      const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / terms;
      const long double x = pivot * (1 + std::cos(angle)) / (stretch - std::cos(angle));
      weight += (1 + 2 * x) * std::exp(x * x) * std::erfc(x) * std::cos(degree * angle);
    }
    for (int power = 0; power < terms; ++power) {
      sum[power] += chebyshev[power] * weight * (degree == 0 ? 1 : 2) / terms;
      earlier[power] = (power == 0 ? 0 : 2 * chebyshev[power - 1]) - earlier[power];
    }
    std::swap(earlier, chebyshev);
  }
  Polynomial<double> rounded;
  std::ranges::copy(sum, rounded.begin());
  return rounded;
}

}  // namespace

Tile<double> screen_erfc(const Tile<double>& x) {
  static const Polynomial<double> polynomial = fit();
  const auto combine = [c = polynomial](double v, double decay) {
    const double size = std::abs(v) < last ? std::abs(v) : last;
    const double over_both = 1 / ((size + pivot) * (1 + 2 * size));
    const double t = mapped(size, over_both * (1 + 2 * size));
    // Two chains, since each step waits for the last.
    double even = c[terms - 2];
    double odd = c[terms - 1];
#pragma GCC unroll 16
    for (int power = terms - 4; power >= 0; power -= 2) {
      even = even * (t * t) + c[power];
      odd = odd * (t * t) + c[power + 1];
    }
    const double tail = (even + odd * t) * (over_both * (size + pivot)) * decay;
    return v < 0 ? 2 - tail : tail;
  };
  return elementwise(combine, x,
                     function_of(Function::exp, elementwise([](double v) { return -v * v; }, x)));
}

}  // namespace ulpfuzz
