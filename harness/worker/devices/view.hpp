// An operand in its mapped memory. Plain data, for the host and for kernels alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/shape/index_map.hpp"
#include "generators/values/program.hpp"

namespace ulpfuzz {

/// The memory is a row of slots, each as wide as an element. A slot holds an element or a canary.
struct View {
  /// An axis that moves through memory.
  struct Axis {
    std::int64_t stride;  ///< Its magnitude.
    std::int64_t extent;
    std::int64_t inner;  ///< The step in the row-major index; negative if the stride is.
  };

  std::byte* memory = nullptr;
  Dtype dtype = Dtype::u8;
  std::int64_t slots = 0;
  std::int64_t lowest = 0;  ///< The slot of the element with the lowest address.
  std::int64_t span = 0;
  std::int64_t origin = 0;           ///< The slot of the element at index 0.
  std::int64_t index_of_lowest = 0;  ///< The row-major index of the element in slot `lowest`.
  bool dense = true;                 ///< Slots follow indices one for one.
  int axis_count = 0;
  Axis axes[max_rank] = {};  ///< By falling stride.
  IndexMap offsets;          ///< From an index to its slot, counted from `origin`.

  /// The index of the element in a slot, or -1 for a canary.
  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t index_in(std::int64_t slot) const {
    std::int64_t rest = slot - lowest;
    if (rest < 0 || rest >= span) {
      return -1;
    }
    if (dense) {
      return rest;
    }
    std::int64_t index = index_of_lowest;
    for (int i = 0; i < axis_count; ++i) {
      const std::int64_t steps = quotient(rest, axes[i].stride);
      if (steps >= axes[i].extent) {
        return -1;
      }
      rest -= steps * axes[i].stride;
      index += steps * axes[i].inner;
    }
    return rest == 0 ? index : -1;
  }

  [[nodiscard]] void* data() const { return memory + origin * bytes_of(dtype); }

  /// The memory from the lowest element to the highest.
  [[nodiscard]] std::byte* span_start() const { return memory + lowest * bytes_of(dtype); }
  [[nodiscard]] std::int64_t span_bytes() const { return span * bytes_of(dtype); }
};

/// What a target left in a view.
struct Inspection {
  /// Slots that are not what they were, and the first of them.
  struct Damage {
    unsigned long long count = 0;
    unsigned long long first_slot = ~0ULL;
  };

  Damage canaries;
  Damage inputs;
  unsigned long long checksum = 0;  ///< Of the elements of a view that is written.
  /// The elements of a small, wanted buffer, packed in host memory until the next inspection. That
  /// saves a second wait for the device. Null if they have to be fetched.
  const void* copy = nullptr;
};

/// A checksum is the sum of each element times an odd weight, so it depends neither on the order
/// nor on the layout, and changes with any one element. This many neighbours share the costly
/// factor of their weights.
inline constexpr int checksum_group = 4;

/// The first random words are the weights within a group. If they served here too, two elements
/// would have the same weight.
ULPFUZZ_HOST_DEVICE std::uint64_t weight_of_group(std::uint64_t group) {
  return random_word(checksum_group + 1, group) | 1;
}

ULPFUZZ_HOST_DEVICE std::uint64_t weight_in_group(std::uint64_t place) {
  const std::uint64_t even = (place & 2) == 0 ? 0xe220a8397b1dcdafULL : 0x06c45d188009454fULL;
  const std::uint64_t odd = (place & 2) == 0 ? 0x6e789e6aa1b965f5ULL : 0xf88bb8a8724c81edULL;
  return (place & 1) == 0 ? even : odd;
}

/// High bits are folded down, or two changes of sign in f64 would cancel.
ULPFUZZ_HOST_DEVICE std::uint64_t checksum_term(std::uint64_t bits, std::uint64_t index) {
  return (bits ^ bits >> 32) * weight_in_group(index) * weight_of_group(index / checksum_group);
}

}  // namespace ulpfuzz
