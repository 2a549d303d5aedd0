// CUDA's names for a kernel that the host compiler builds. Include kernel.hpp instead.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <vector_types.h>

#include <ulpfuzz/abi.h>

#pragma GCC visibility push(hidden)
inline thread_local uint3 ulpfuzz_thread_index;
inline thread_local uint3 ulpfuzz_block_index;
inline thread_local dim3 ulpfuzz_block_size;
inline thread_local dim3 ulpfuzz_grid_size;
inline constexpr int ulpfuzz_warp_size = ULPFUZZ_WAVE_WIDTH;
#pragma GCC visibility pop

namespace ulpfuzz::detail {

/// The GPU thread that this core is running.
__attribute__((visibility("hidden"))) inline thread_local ulpfuzz_thread* running = nullptr;

using Lanes = std::conditional_t<ULPFUZZ_WAVE_WIDTH == 32, std::uint32_t, std::uint64_t>;

inline uint3 triple(const std::uint32_t* values) { return {values[0], values[1], values[2]}; }

inline void start_thread(ulpfuzz_thread* thread) {
  running = thread;
  ulpfuzz_thread_index = triple(thread->thread);
  ulpfuzz_block_index = triple(thread->block);
  ulpfuzz_block_size = triple(thread->block_size);
  ulpfuzz_grid_size = triple(thread->grid_size);
}

/// Other threads have run on this core during a wait that gave `answer`.
template <class T>
T resumed(T answer) {
  ulpfuzz_thread_index = triple(running->thread);
  return answer;
}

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
  word = resumed(running->exchange(
      running, mask, word, source >= 0 && source < width ? lane - lane % width + source : lane));
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA chose the names.

// A core runs one block at a time, so what it owns is shared by that block.
#undef __shared__
#define __shared__ thread_local
#undef __noinline__
#define __noinline__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__

// The toolkit's header of these declares constants, so they get other names, and it is kept out.
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define threadIdx ulpfuzz_thread_index
#define blockIdx ulpfuzz_block_index
#define blockDim ulpfuzz_block_size
#define gridDim ulpfuzz_grid_size
#define warpSize ulpfuzz_warp_size

inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  ulpfuzz_thread* const self = ulpfuzz::detail::running;
  return ulpfuzz::detail::resumed(self->barrier(self, line, vote));
}
inline void __syncthreads(int line = __builtin_LINE()) { __syncthreads_count(0, line); }
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) > 0 ? 1 : 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote == 0 ? 1 : 0, line) == 0 ? 1 : 0;
}

inline ulpfuzz::detail::Lanes __ballot_sync(std::uint64_t mask, int vote) {
  ulpfuzz_thread* const self = ulpfuzz::detail::running;
  return static_cast<ulpfuzz::detail::Lanes>(
      ulpfuzz::detail::resumed(self->exchange(self, mask, vote, ULPFUZZ_BALLOT)));
}
inline int __any_sync(std::uint64_t mask, int vote) {
  return __ballot_sync(mask, vote) != 0 ? 1 : 0;
}
inline int __all_sync(std::uint64_t mask, int vote) {
  return __ballot_sync(mask, vote == 0 ? 1 : 0) == 0 ? 1 : 0;
}
inline void __syncwarp(std::uint64_t mask = ~std::uint64_t{0}) { __ballot_sync(mask, 0); }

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
