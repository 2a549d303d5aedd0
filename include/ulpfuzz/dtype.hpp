// Element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <ulpfuzz/portable.hpp>

namespace ulpfuzz {

/// The values are those of the C ABI. `f8e4m3` is the variant with no infinity (OCP E4M3).
enum class Dtype : std::int32_t { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i32, i64 };

inline constexpr std::array all_dtypes = {Dtype::f64,    Dtype::f32,    Dtype::f16, Dtype::bf16,
                                          Dtype::f8e4m3, Dtype::f8e5m2, Dtype::i8,  Dtype::u8,
                                          Dtype::i32,    Dtype::i64};

constexpr std::array<std::string_view, all_dtypes.size()> names_of(Dtype /*tag*/) {
  return {"f64", "f32", "f16", "bf16", "f8e4m3", "f8e5m2", "i8", "u8", "i32", "i64"};
}

/// The name of a value of any enumeration that has a `names_of`.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

ULPFUZZ_HOST_DEVICE constexpr bool is_integer(Dtype dtype) { return dtype >= Dtype::i8; }

ULPFUZZ_HOST_DEVICE constexpr int bytes_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::f64:
    case Dtype::i64:
      return 8;
    case Dtype::f32:
    case Dtype::i32:
      return 4;
    case Dtype::f16:
    case Dtype::bf16:
      return 2;
    default:
      return 1;
  }
}

/// Calls `visit` with a zero of the unsigned type that is as wide as `dtype`.
template <class Visit>
decltype(auto) with_word_of(Dtype dtype, Visit&& visit) {
  switch (bytes_of(dtype)) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    default:
      return visit(std::uint64_t{});
  }
}

/// The integer that the low bits of `bits` stand for in an integer dtype.
ULPFUZZ_HOST_DEVICE constexpr std::int64_t wrap_integer(Dtype dtype, std::uint64_t bits) {
  const int spare = 64 - 8 * bytes_of(dtype);
  const std::uint64_t high = bits << spare;
  return dtype == Dtype::u8 ? static_cast<std::int64_t>(high >> spare)
                            : static_cast<std::int64_t>(high) >> spare;
}

}  // namespace ulpfuzz
