// Division of indices by a number that is known before the launch.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

template <class Index>
struct DivMod {
  Index quotient;
  Index remainder;
};

/// A multiplication, an addition and a shift in place of a division (Granlund and Montgomery).
/// The addition would wrap for a dividend with its top bit set, so indices are signed: the result
/// is right for every `Index` that is not negative, if `Index` holds the divisor too.
class Divisor {
 public:
  Divisor() = default;

  /// `divisor` is at least 1.
  explicit Divisor(std::int64_t divisor)
      : divisor_(divisor),
        shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))) {
    const __uint128_t excess = (std::uint64_t{1} << shift_) - divisor;
    const auto fraction = static_cast<std::uint64_t>((excess << 64) / divisor);
    wide_factor_ = fraction + 1;
    narrow_factor_ = static_cast<std::uint32_t>(fraction >> 32) + 1;
  }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t value() const { return divisor_; }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int32_t quotient(std::int32_t dividend) const {
    const auto bits = static_cast<std::uint32_t>(dividend);
    const auto high = static_cast<std::uint32_t>(std::uint64_t{bits} * narrow_factor_ >> 32);
    return static_cast<std::int32_t>((high + bits) >> shift_);
  }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t quotient(std::int64_t dividend) const {
    const auto bits = static_cast<std::uint64_t>(dividend);
    const auto high = static_cast<std::uint64_t>(__uint128_t{bits} * wide_factor_ >> 64);
    return static_cast<std::int64_t>((high + bits) >> shift_);
  }

  template <class Index>
  [[nodiscard]] ULPFUZZ_HOST_DEVICE DivMod<Index> divmod(Index dividend) const {
    static_assert(std::is_signed_v<Index>);
    const Index whole = quotient(dividend);
    return {whole, dividend - whole * static_cast<Index>(divisor_)};
  }

 private:
  std::int64_t divisor_ = 1;
  std::uint64_t wide_factor_ = 1;
  std::uint32_t narrow_factor_ = 1;
  int shift_ = 0;
};

}  // namespace ulpfuzz::kernels
