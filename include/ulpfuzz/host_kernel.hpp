// CUDA's names for a kernel that the host compiler builds. Include kernel.hpp instead.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <driver_types.h>
#include <vector_types.h>

#include <ulpfuzz/host_checks.hpp>

#pragma GCC visibility push(hidden)
inline thread_local uint3 ulpfuzz_thread_index;
inline thread_local uint3 ulpfuzz_block_index;
inline thread_local dim3 ulpfuzz_block_size;
inline thread_local dim3 ulpfuzz_grid_size;
inline constexpr int ulpfuzz_warp_size = ULPFUZZ_WAVE_WIDTH;
#pragma GCC visibility pop

namespace ulpfuzz::detail {

using Lanes = std::conditional_t<ULPFUZZ_WAVE_WIDTH == 32, std::uint32_t, std::uint64_t>;

/// The body of a launch: runs `*closure` as `thread`. Thread-local variables hold poison when a
/// block starts, so nothing may look at `running` before this has set it.
template <class Closure>
ULPFUZZ_UNINSTRUMENTED void run_thread(const void* closure, ulpfuzz_thread* thread) {
  std::memcpy(&ulpfuzz_block_index, thread->block, sizeof thread->block);
  std::memcpy(&ulpfuzz_block_size.x, thread->block_size, sizeof thread->block_size);
  std::memcpy(&ulpfuzz_grid_size.x, thread->grid_size, sizeof thread->grid_size);
  thread_index = &ulpfuzz_thread_index;
  enter_kernel(thread);
  (*static_cast<const Closure*>(closure))();
  running = nullptr;
}

/// Calls a member of `ulpfuzz_thread`, during which other threads may run on this core.
template <class Member, class... Arguments>
ULPFUZZ_UNINSTRUMENTED auto ask_device(Member ulpfuzz_thread::* member, Arguments... arguments) {
  ulpfuzz_thread* const self = running;
  running = nullptr;
  const auto answer = (self->*member)(self, arguments...);
  enter_kernel(self);
  return answer;
}

inline bool is_shared(const void* address) {
  return running != nullptr && running->size >= sizeof *running &&
         ask_device(&ulpfuzz_thread::is_shared, address) != 0;
}

inline std::uint64_t exchange(std::uint64_t mask, std::uint64_t word, int source) {
  return ask_device(&ulpfuzz_thread::exchange, static_cast<Lanes>(mask), word, source);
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
  word = exchange(mask, word, source >= 0 && source < width ? lane - lane % width + source : lane);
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

// `launch` grants a kernel the shared memory that it asks for, and no other attribute matters here.
#define cudaFuncSetAttribute ulpfuzz_set_attribute
template <class Kernel>
cudaError_t ulpfuzz_set_attribute(Kernel /*kernel*/, cudaFuncAttribute /*name*/, int /*value*/) {
  return cudaSuccess;
}

inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return ulpfuzz::detail::ask_device(&ulpfuzz_thread::barrier, line, vote);
}
inline void __syncthreads(int line = __builtin_LINE()) { __syncthreads_count(0, line); }
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) > 0 ? 1 : 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote == 0 ? 1 : 0, line) == 0 ? 1 : 0;
}

inline ulpfuzz::detail::Lanes __ballot_sync(std::uint64_t mask, int vote) {
  return static_cast<ulpfuzz::detail::Lanes>(ulpfuzz::detail::exchange(mask, vote, ULPFUZZ_BALLOT));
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

// As in PTX, a shuffle uses only the low bits of its distance.
template <class T>
T __shfl_up_sync(std::uint64_t mask, T value, int delta, int width = ULPFUZZ_WAVE_WIDTH) {
  const int source = ulpfuzz::detail::running_lane() % width - (delta & (ULPFUZZ_WAVE_WIDTH - 1));
  return ulpfuzz::detail::shuffle(mask, value, source, width);
}

template <class T>
T __shfl_down_sync(std::uint64_t mask, T value, int delta, int width = ULPFUZZ_WAVE_WIDTH) {
  const int source = ulpfuzz::detail::running_lane() % width + (delta & (ULPFUZZ_WAVE_WIDTH - 1));
  return ulpfuzz::detail::shuffle(mask, value, source, width);
}

template <class T>
T __shfl_xor_sync(std::uint64_t mask, T value, int bits, int width = ULPFUZZ_WAVE_WIDTH) {
  // A lane may read from an earlier group, but not from a later one.
  const int lane = ulpfuzz::detail::running_lane();
  const int partner = lane ^ (bits & (ULPFUZZ_WAVE_WIDTH - 1));
  const int source = partner / width > lane / width ? lane : partner;
  return ulpfuzz::detail::shuffle(mask, value, source, ULPFUZZ_WAVE_WIDTH);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
