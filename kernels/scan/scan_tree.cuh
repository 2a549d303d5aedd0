// Hands sums from tile to tile within one launch, through a Fenwick tree of radix 4.
//
// Chunk c of a line publishes one node: the sum of the 4^k chunks that end with it, where k is the
// number of trailing 3s among c's digits in base 4. What comes before a chunk is then as many nodes
// of each level as its digit there. Unlike a look-back that stops at the first finished tile, this
// adds in an order that timing cannot change, and no chain of waits is longer than the tree is
// high.
#pragma once

#include <cstdint>

#include "kernels/scan/scan_op.cuh"

namespace ulpfuzz::kernels::scan {

/// A node is its own flag, so one access moves both and no fence is needed. An op must unpack this
/// as NaN, with or without its lowest bit.
inline constexpr Packed unpublished = ~Packed{0};

/// A radix of 8 has fewer levels, but its addresses take registers, and it measures slower.
inline constexpr int digit_bits = 2;
inline constexpr unsigned last_digit = (1U << digit_bits) - 1;

/// The tree of one line, as one chunk sees it.
template <class Op>
struct Tree {
  using State = typename Op::State;

  volatile Packed* nodes;
  std::int64_t pitch;  ///< From one chunk's node to the next one's.
  unsigned chunk;

  /// The levels that hold anything before this chunk.
  [[nodiscard]] __device__ int levels() const {
    return (32 - __clz(chunk) + digit_bits - 1) / digit_bits;
  }

  /// The lowest levels, whose nodes are part of this chunk's own.
  [[nodiscard]] __device__ int covered_levels() const { return (__ffs(~chunk) - 1) / digit_bits; }

  __device__ void publish(const State& state) const {
    const Packed node = Op::pack(state);
    nodes[chunk * pitch] = node == unpublished ? node - 1 : node;
  }

  /// Waits for this chunk's nodes of one level, and gives their sum followed by `later`.
  [[nodiscard]] __device__ State prepend(int level, State later) const {
    const int shift = level * digit_bits;
    const unsigned digit = chunk >> shift & last_digit;
    const std::int64_t nearest = std::int64_t{chunk >> shift << shift} - 1;
    Packed seen[last_digit];
    // All are asked for at once, so that a round costs one trip to the cache.
    for (bool waiting = true; waiting;) {
      waiting = false;
      std::int64_t place = nearest * pitch;
      ULPFUZZ_UNROLLED
      for (unsigned i = 0; i < last_digit; ++i) {
        seen[i] = i < digit ? nodes[place] : Op::pack(Op::identity());
        place -= pitch << shift;
      }
      ULPFUZZ_UNROLLED
      for (const Packed node : seen) {
        waiting |= node == unpublished;
      }
    }
    ULPFUZZ_UNROLLED
    for (const Packed node : seen) {
      later = Op::combine(Op::unpack(node), later);
    }
    return later;
  }
};

}  // namespace ulpfuzz::kernels::scan
