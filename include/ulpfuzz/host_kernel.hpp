// CUDA's names for a kernel that the host compiler builds. Include kernel.hpp instead.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include <vector_types.h>

#include <ulpfuzz/abi.h>

namespace ulpfuzz::detail {

/// The GPU thread that this core is running.
__attribute__((visibility("hidden"))) inline thread_local ulpfuzz_thread* running = nullptr;

inline uint3 triple(const std::uint32_t* values) { return {values[0], values[1], values[2]}; }

inline int running_lane() {
  const ulpfuzz_thread& self = *running;
  const std::uint32_t row = self.thread[2] * self.block_size[1] + self.thread[1];
  return static_cast<int>((row * self.block_size[0] + self.thread[0]) % ULPFUZZ_WAVE_WIDTH);
}

/// The value of lane `source` of this lane's group of `width`, or its own if there is none.
template <class T>
T shuffle(std::uint64_t mask, T value, int source, int width) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  const int lane = running_lane();
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  word = running->exchange(running, mask, word,
                           source >= 0 && source < width ? lane - lane % width + source : lane);
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA chose the names.

// A core runs one block at a time, so what it owns is shared by that block.
#undef __shared__
#define __shared__ static thread_local
#undef __launch_bounds__
#define __launch_bounds__(...)

#define threadIdx (::ulpfuzz::detail::triple(::ulpfuzz::detail::running->thread))
#define blockIdx (::ulpfuzz::detail::triple(::ulpfuzz::detail::running->block))
#define blockDim (::ulpfuzz::detail::triple(::ulpfuzz::detail::running->block_size))
#define gridDim (::ulpfuzz::detail::triple(::ulpfuzz::detail::running->grid_size))

inline void __syncthreads() { ulpfuzz::detail::running->barrier(ulpfuzz::detail::running); }

template <class T>
T __shfl_sync(std::uint64_t mask, T value, int source, int width = ULPFUZZ_WAVE_WIDTH) {
  return ulpfuzz::detail::shuffle(mask, value, source & (width - 1), width);
}

template <class T>
T __shfl_up_sync(std::uint64_t mask, T value, int delta, int width = ULPFUZZ_WAVE_WIDTH) {
  return ulpfuzz::detail::shuffle(mask, value, ulpfuzz::detail::running_lane() % width - delta,
                                  width);
}

template <class T>
T __shfl_down_sync(std::uint64_t mask, T value, int delta, int width = ULPFUZZ_WAVE_WIDTH) {
  return __shfl_up_sync(mask, value, -delta, width);
}

template <class T>
T __shfl_xor_sync(std::uint64_t mask, T value, int bits, int width = ULPFUZZ_WAVE_WIDTH) {
  // A lane may read from an earlier group, but not from a later one.
  const int lane = ulpfuzz::detail::running_lane();
  const int source = (lane ^ bits) / width > lane / width ? lane : lane ^ bits;
  return ulpfuzz::detail::shuffle(mask, value, source, ULPFUZZ_WAVE_WIDTH);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
