// A block's shared memory on the cpu device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <ulpfuzz/abi.h>

namespace ulpfuzz {

/// What a kernel can opt in to on Hopper and Blackwell, which no other GPU exceeds.
inline constexpr std::int64_t most_shared_bytes = std::int64_t{227} << 10;

/// NaN in every float, and -1 in every integer.
inline constexpr std::byte shared_poison{0xff};

/// One core's dynamic shared memory, which is followed by poison.
class DynamicShared {
 public:
  [[nodiscard]] std::byte* data() { return memory_.data(); }
  [[nodiscard]] bool holds(const void* address) const;

  void resize(std::int64_t bytes);
  void fill(std::byte value);

  /// Throws std::runtime_error if the poison has changed since `resize`.
  void check() const;

 private:
  /// More than the default limit of 48 KiB, so that the guard catches a kernel which uses that much
  /// but was launched with no shared memory.
  static constexpr std::int64_t guard_bytes = std::int64_t{52} << 10;

  alignas(64) std::array<std::byte, most_shared_bytes + guard_bytes> memory_;
  std::int64_t bytes_ = 0;
};

/// A host build makes `__shared__` variables thread-local. Their addresses are unknown, so this
/// class poisons all of the plugin's thread-local storage on this core, and restores it afterwards.
class StaticShared {
 public:
  explicit StaticShared(const ulpfuzz_launch& launch);
  StaticShared(const StaticShared&) = delete;
  StaticShared& operator=(const StaticShared&) = delete;
  ~StaticShared();

  [[nodiscard]] bool holds(const void* address) const;
  void fill(std::byte value);

 private:
  std::span<std::byte> storage_;
  std::vector<std::byte> saved_;
};

}  // namespace ulpfuzz
