// Pieces of a tensor, by row-major index.
#pragma once

#include <cstdint>

#include <ulpfuzz/portable.hpp>

namespace ulpfuzz {

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// `runs` runs of `length` consecutive indices, each `pitch` after the last.
struct Box {
  std::int64_t first = 0;
  std::int64_t length = 0;
  std::int64_t runs = 1;
  std::int64_t pitch = 0;

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t count() const { return runs * length; }

  /// The index of the box's element number `i`.
  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t index(std::int64_t i) const {
    return runs == 1 ? first + i : first + i / length * pitch + i % length;
  }
};

/// No box that crosses from a device to the host is larger. This bounds the host's memory.
inline constexpr std::int64_t max_box_elements = std::int64_t{1} << 18;

}  // namespace ulpfuzz
