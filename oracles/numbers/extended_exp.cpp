// e^x = 2^(n / 64) e^r, where |r| <= ln(2) / 128. Past its first term the series of e^r - 1 is
// below 2^-16, so double serves for that part.
#include "oracles/numbers/extended_exp.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {
namespace {

constexpr int steps = 64;

/// ln(2) / 64 in two parts. The first has 36 bits, so its product with any n is exact.
constexpr double step_high = 0x1.62e42fefap-7;
constexpr double step_low = 0x1.cf79abc9e3b3ap-46;

/// Within this, the power of two is a normal double.
constexpr double reach = 700;

std::array<Extended, steps> powers_of_two() {
  std::array<Extended, steps> powers{};
  for (int i = 0; i < steps; ++i) {
    powers[i] = std::exp2(Extended(i) / steps);
  }
  return powers;
}

}  // namespace

Tile<Extended> screen_exp(const Tile<Extended>& x) {
  static const std::array<Extended, steps> powers = powers_of_two();
  const auto one = [](Extended value) {
    const auto near = static_cast<double>(value);
    if (!(std::abs(near) < reach)) {
      return std::exp(value);
    }
    constexpr double rounder = 0x1.8p52;
    const double whole = (near * (steps * std::numbers::log2e) + rounder) - rounder;
    const auto n = static_cast<int>(whole);
    const Extended r = (value - whole * step_high) - whole * step_low;
    const auto s = static_cast<double>(r);
    const double square = s * s;
    const double rest =
        square * ((1.0 / 2 + s * (1.0 / 6)) + square * ((1.0 / 24 + s * (1.0 / 120)) +
                                                        square * (1.0 / 720 + s * (1.0 / 5040))));
    const Extended power = powers[n & (steps - 1)];
    return (power + power * (r + rest)) * power_of_two((n - (n & (steps - 1))) / steps);
  };
  return elementwise(one, x);
}

}  // namespace ulpfuzz
