// Rounding to, and the bits of, each floating-point format. Every function is free of branches on
// its value, so loops over it vectorise, and gives the same bits on the GPU and the CPU.
#pragma once

#include <cstdint>
#include <cstring>

#include <ulpfuzz/dtype.hpp>

namespace ulpfuzz {

ULPFUZZ_HOST_DEVICE std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

ULPFUZZ_HOST_DEVICE double from_bits(std::uint64_t bits) {
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline constexpr std::uint64_t f64_sign = 1ULL << 63;
inline constexpr std::uint64_t f64_infinity = 0x7ffULL << 52;
inline constexpr std::uint64_t f64_nan = 0xfffULL << 51;

/// 2^exponent, for exponents of normal doubles.
ULPFUZZ_HOST_DEVICE double power_of_two(std::int64_t exponent) {
  return from_bits(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// The power of two at or below the magnitude of `value`: 0 for subnormals, inf for inf and NaN.
ULPFUZZ_HOST_DEVICE double binade_of(double value) {
  return from_bits(bits_of(value) & f64_infinity);
}

struct FloatFormat {
  int width = 64;
  int fraction_bits = 52;
  int min_exponent = -1022;
  int max_exponent = 1023;
  bool has_infinity = true;
  double largest = 0x1.fffffffffffffp1023;

  [[nodiscard]] ULPFUZZ_HOST_DEVICE double smallest_normal() const {
    return power_of_two(min_exponent);
  }
  /// The spacing of values in [1, 2).
  [[nodiscard]] ULPFUZZ_HOST_DEVICE double epsilon() const { return power_of_two(-fraction_bits); }
  /// The largest relative error of rounding to nearest.
  [[nodiscard]] ULPFUZZ_HOST_DEVICE double roundoff() const { return epsilon() / 2; }
  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::uint64_t sign_bit() const { return 1ULL << (width - 1); }
  /// The bits of infinity, or of NaN in a format that has no infinity.
  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::uint64_t first_special() const {
    return has_infinity ? sign_bit() - (1ULL << fraction_bits) : sign_bit() - 1;
  }
  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::uint64_t quiet_nan() const {
    return first_special() | (1ULL << (fraction_bits - 1));
  }
};

/// Integer dtypes give f64's format.
ULPFUZZ_HOST_DEVICE constexpr FloatFormat format_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
      return {32, 23, -126, 127, true, 0x1.fffffep127};
    case Dtype::f16:
      return {16, 10, -14, 15, true, 65504};
    case Dtype::bf16:
      return {16, 7, -126, 127, true, 0x1.fep127};
    case Dtype::f8e4m3:
      return {8, 3, -6, 8, false, 448};
    case Dtype::f8e5m2:
      return {8, 2, -14, 15, true, 57344};
    default:
      return {};
  }
}

namespace narrow {  // formats of 32 bits or fewer

/// Rounds to nearest, ties to even. A format with no infinity saturates.
ULPFUZZ_HOST_DEVICE double round_to(const FloatFormat& format, double value) {
  const double magnitude = from_bits(bits_of(value) & ~f64_sign);
  const double top = power_of_two(format.max_exponent);
  double binade = binade_of(value);
  binade = binade < format.smallest_normal() ? format.smallest_normal() : binade;
  binade = binade > top ? top : binade;
  // The sum has the format's spacing, so the addition itself does the rounding.
  const double shifter = binade * power_of_two(52 - format.fraction_bits);
  const double rounded = (magnitude + shifter) - shifter;
  const double overflow = format.has_infinity ? from_bits(f64_infinity) : format.largest;
  const double result = rounded > format.largest ? overflow : rounded;
  return from_bits(bits_of(result) | (bits_of(value) & f64_sign));
}

/// The bits of a value that the format holds exactly. Every NaN becomes the same quiet NaN.
ULPFUZZ_HOST_DEVICE std::uint64_t encode(const FloatFormat& format, double value) {
  const double magnitude = from_bits(bits_of(value) & ~f64_sign);
  const double tiny = format.smallest_normal();
  const std::uint64_t subnormal = bits_of(magnitude + tiny) - bits_of(tiny);
  const std::uint64_t normal = bits_of(magnitude) - bits_of(tiny / 2);
  std::uint64_t bits = (magnitude < tiny ? subnormal : normal) >> (52 - format.fraction_bits);
  bits = magnitude > format.largest ? format.first_special() : bits;
  bits |= (bits_of(value) >> 63) << (format.width - 1);
  return value != value ? format.quiet_nan() : bits;
}

ULPFUZZ_HOST_DEVICE double decode(const FloatFormat& format, std::uint64_t bits) {
  const double tiny = format.smallest_normal();
  const std::uint64_t magnitude = bits & (format.sign_bit() - 1);
  const std::uint64_t shifted = magnitude << (52 - format.fraction_bits);
  // No subnormal double appears on the way: processors are slow with those.
  const double normal = from_bits(shifted + bits_of(tiny / 2));
  const double subnormal = from_bits(shifted + bits_of(tiny)) - tiny;
  const std::uint64_t infinity = format.has_infinity ? format.first_special() : 0;
  const double special = from_bits(magnitude == infinity ? f64_infinity : f64_nan);
  double value = normal < tiny ? subnormal : normal;
  value = normal > format.largest ? special : value;
  return from_bits(bits_of(value) | ((bits >> (format.width - 1)) << 63));
}

}  // namespace narrow

ULPFUZZ_HOST_DEVICE double round_to(const FloatFormat& format, double value) {
  return format.width == 64 ? value : narrow::round_to(format, value);
}

ULPFUZZ_HOST_DEVICE std::uint64_t encode(const FloatFormat& format, double value) {
  if (format.width == 64) {
    return value != value ? f64_nan : bits_of(value);
  }
  return narrow::encode(format, value);
}

ULPFUZZ_HOST_DEVICE double decode(const FloatFormat& format, std::uint64_t bits) {
  return format.width == 64 ? from_bits(bits) : narrow::decode(format, bits);
}

}  // namespace ulpfuzz
