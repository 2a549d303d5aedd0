// A block's shared memory on the cpu device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <ulpfuzz/abi.h>

namespace ulpfuzz {

inline constexpr std::int64_t most_shared_bytes = std::int64_t{48} << 10;

/// A host build makes `__shared__` variables thread-local, so they are among this core's
/// thread-local storage of the plugin. All of that is borrowed while this lives, and then put back.
class StaticShared {
 public:
  explicit StaticShared(const ulpfuzz_launch& launch);
  StaticShared(const StaticShared&) = delete;
  StaticShared& operator=(const StaticShared&) = delete;
  ~StaticShared();

  void fill(std::byte value);

 private:
  std::span<std::byte> storage_;
  std::vector<std::byte> saved_;
};

/// NaN in every float, and -1 in every integer.
inline constexpr std::byte shared_poison{0xff};

}  // namespace ulpfuzz
