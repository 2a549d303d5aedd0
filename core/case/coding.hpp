// The element formats of OCP Microscaling that are no dtypes. An operand in one of them is stored
// as u8, and its op decodes the bytes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {

enum class Coding : std::int32_t {
  none,
  f4e2m1,  ///< Two values lie in a byte, the first in the low half. It has no infinity or NaN.
  f8e8m0,  ///< A power of two. It has no sign and no zero, and the byte 255 is NaN.
};

constexpr std::array<std::string_view, 3> names_of(Coding /*tag*/) {
  return {"none", "f4e2m1", "f8e8m0"};
}

/// `Coding::none` for any other name.
constexpr Coding coding_named(std::string_view name) {
  const auto names = names_of(Coding{});
  return static_cast<Coding>((std::ranges::find(names, name) - names.begin()) % names.size());
}

/// A dimension `k` along which f4e2m1 is packed has to be even, so it becomes twice `k_pairs`.
inline constexpr std::string_view pairs_suffix = "_pairs";

inline constexpr int e8m0_bias = 127;
inline constexpr int e8m0_nan = 255;

constexpr FloatFormat format_of(Coding coding) {
  return coding == Coding::f4e2m1 ? FloatFormat{4, 1, 0, 2, false, 6}
                                  : FloatFormat{8, 0, -e8m0_bias, e8m0_bias, false, 0x1p127};
}

/// As `decode`, in the format of a dtype or of a coding.
inline double decode_any(const FloatFormat& format, std::uint64_t bits) {
  if (format.fraction_bits > 0) {
    return decode(format, bits);
  }
  return bits >= e8m0_nan ? std::numeric_limits<double>::quiet_NaN()
                          : power_of_two(static_cast<std::int64_t>(bits) - e8m0_bias);
}

/// As `encode`, likewise.
inline std::uint64_t encode_any(const FloatFormat& format, double value) {
  if (format.fraction_bits > 0) {
    return encode(format, value);
  }
  return std::abs(value) <= format.largest ? std::max(std::ilogb(value), -e8m0_bias) + e8m0_bias
                                           : e8m0_nan;
}

}  // namespace ulpfuzz
