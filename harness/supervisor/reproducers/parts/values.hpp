// The functions that compute the inputs of a reproducer; formulas.cpp writes the calls.
// python/ulpfuzz/_emit/parts.txt has the same functions in NumPy. Tests check that both give the
// same bits as generators/values/program.hpp.
#pragma once

#include "declarations.hpp"

namespace reproducer {

// @
using std::isfinite, std::isnan;

// @inf
constexpr double inf = INFINITY;

// @nan
constexpr double nan = NAN;

// @word
// SplitMix64. The formulas below need -ffp-contract=off.
std::uint64_t word(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t w = (key + counter) * 0x9e3779b97f4a7c15;
  w = (w ^ (w >> 30)) * 0xbf58476d1ce4e5b9;
  w = (w ^ (w >> 27)) * 0x94d049bb133111eb;
  return w ^ (w >> 31);
}

// @unit
double unit(std::uint64_t w) { return double(w >> 12) * 0x1p-52; }

// @uniform
double uniform(std::uint64_t w, double a, double b) {
  return std::clamp(a * (1 - unit(w)) + b * unit(w), a, b);
}

// @normal
double normal(std::uint64_t w, double mean, double deviation) {
  double sum = double(w >> 32) * 0x1p-32;
  for (int digit = 0; digit < 8; ++digit) {
    sum += double(w >> 4 * digit & 15);
  }
  return mean + deviation * ((sum - 60.5) * 0.07667770763151252);
}

// @whole
double whole(std::uint64_t w, double a, double b) {
  return std::clamp(a + std::floor(unit(w) * (b - a + 1)), a, b);
}

// @wide
double wide(std::uint64_t w, double lowest, double highest, double sign) {
  const double size = std::ldexp(1 + unit(w), int(whole(word(w, 1), lowest, highest)));
  return size * (sign != 0 ? sign : w & 1 ? -1 : 1);
}

// @sparse
double sparse(std::uint64_t w, double every, double a, double b, double background) {
  return unit(w) * every < 1 ? whole(word(w, 1), a, b) : background;
}

// @cancelling
double cancelling(std::uint64_t key, std::int64_t position, double height, std::int64_t size) {
  const auto level = [&](std::int64_t n) {
    return n == 0 ? 0 : whole(word(key, 2 * n), 1, height) * (n % 2 ? 1 : -1);
  };
  const std::int64_t block = position / size;
  const bool chosen = position % size == whole(word(key, 2 * block + 1), 0, size - 1);
  return chosen ? level(block + 1) - level(block) : 0;
}

// @pick
double pick(std::initializer_list<double> values, std::uint64_t i) { return values.begin()[i]; }

// @coordinate
std::int64_t coordinate(std::int64_t i, std::int64_t inner, std::int64_t extent) {
  return i / inner % extent;
}

// @patched
template <class T, class U>
T patched(T value, std::int64_t place, std::int64_t first, std::int64_t last, U patch) {
  return place >= first && place <= last ? T(patch) : value;
}

// @signed_bits
std::int64_t signed_bits(std::uint64_t w) { return std::int64_t(w); }

// @rounded
std::int64_t rounded(double value, double low, double high) {
  return std::int64_t(std::clamp(std::rint(value), low, high));
}

// @encode
// Rounds to a float of `width` bits. The format with 3 fraction bits, e4m3, has no infinity.
std::uint64_t encode(double value, int width, int fraction) {
  const std::uint64_t sign = std::uint64_t{1} << (width - 1), one = std::uint64_t{1} << fraction;
  const std::uint64_t top = fraction == 3 ? sign - 2 : sign - one;
  if (std::isnan(value)) {
    return fraction == 3 ? sign - 1 : top + one / 2;
  }
  if (width == 64) {
    std::uint64_t same = 0;
    std::memcpy(&same, &value, sizeof same);
    return same;
  }
  const int lowest = 2 - (1 << (width - fraction - 2));
  const int exponent = std::clamp(std::ilogb(value), lowest, 1024);
  const double steps = std::rint(std::ldexp(std::fabs(value), fraction - exponent));
  const double bits = std::min(double(exponent - lowest) * double(one) + steps, double(top));
  return std::uint64_t(bits) | (std::signbit(value) ? sign : 0);
}

// @decode
double decode(std::uint64_t bits, int width, int fraction) {
  if (width == 64) {
    double same = 0;
    std::memcpy(&same, &bits, sizeof same);
    return same;
  }
  const std::uint64_t sign = std::uint64_t{1} << (width - 1), one = std::uint64_t{1} << fraction;
  const std::uint64_t size = bits & (sign - 1), top = fraction == 3 ? sign - 1 : sign - one;
  const int field = int(size >> fraction), bias = (1 << (width - fraction - 2)) - 1;
  double value = std::ldexp(size % one + (field ? one : 0), std::max(field, 1) - bias - fraction);
  if (size >= top) {
    value = size == top && fraction != 3 ? INFINITY : NAN;
  }
  return bits & sign ? -value : value;
}

// @end

}  // namespace reproducer
