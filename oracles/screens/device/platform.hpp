// What a generated kernel needs from a GPU, and the same on the cpu device.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

#include "oracles/screens/device/arguments.hpp"

namespace ulpfuzz::screens {

#ifdef __CUDACC_RTC__

#define INLINE __forceinline__
#define OUT_OF_LINE __noinline__
#define SHARED __shared__
#define UNROLLED _Pragma("unroll")
#define UNROLLED_BY_FOUR _Pragma("unroll 4")
#define NOT_UNROLLED _Pragma("unroll 1")
#define KERNEL(loop, blocks)                                          \
  extern "C" __global__ void __launch_bounds__(block_threads, blocks) \
      screen(const __grid_constant__ Arguments a) {                   \
    loop<Stage>(a, Thread{int(threadIdx.x), Index(blockIdx.x)});      \
  }

INLINE Word bits_of(double x) { return __double_as_longlong(x); }
INLINE double from_bits(Word bits) { return __longlong_as_double(bits); }
INLINE int high_word(double x) { return __double2hiint(x); }
INLINE double from_high_word(int high) { return __hiloint2double(high, 0); }
INLINE double from_f32(unsigned bits) { return __uint_as_float(bits); }

INLINE double from_f16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// These two are good to about 20 bits.
INLINE double rough_log2(double x) { return __log2f(float(x)); }
INLINE double rough_sqrt(double x) {
  double inverse;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
  return x * inverse;
}

template <class T>
INLINE T read_only(const T* address) {
  return __ldg(address);
}

INLINE void add_atomically(Word& total, Word part) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), part);
}
INLINE void raise_atomically(Word& most, Word other) {
  atomicMax(reinterpret_cast<unsigned long long*>(&most), other);
}
INLINE bool try_lock(int& lock) {
  const bool has_it = atomicExch(&lock, 1) == 0;
  __threadfence();
  return has_it;
}
INLINE void unlock(int& lock) {
  __threadfence();
  atomicExch(&lock, 0);
}

struct Thread {
  int number;
  Index block;

  INLINE void barrier() const { __syncthreads(); }
  INLINE Word exchange(Word word, int lane) const { return __shfl_sync(~0U, word, lane); }
  INLINE bool any_in_warp(bool vote) const { return __any_sync(~0U, vote); }
};

#else

#define INLINE inline
#define OUT_OF_LINE inline
#define SHARED static thread_local
#define UNROLLED
#define UNROLLED_BY_FOUR
#define NOT_UNROLLED
// NOLINTBEGIN(bugprone-macro-parentheses): `loop` is a template.
#define KERNEL(loop, blocks)                                                   \
  extern "C" void screen(const Arguments* a, const EmulatedThread* emulated) { \
    loop<Stage>(*a, Thread{emulated->number, emulated->block, emulated});      \
  }
// NOLINTEND(bugprone-macro-parentheses)

inline Word bits_of(double x) { return __builtin_bit_cast(Word, x); }
inline double from_bits(Word bits) { return __builtin_bit_cast(double, bits); }
inline int high_word(double x) { return static_cast<int>(bits_of(x) >> 32); }
inline double from_high_word(int high) { return from_bits(static_cast<Word>(high) << 32); }
inline double from_f32(unsigned bits) { return __builtin_bit_cast(float, bits); }

inline double from_f16(unsigned short bits) {
  const unsigned sign = (bits & 0x8000U) << 16;
  const unsigned rest = (bits & 0x7fffU) << 13;
  return (bits & 0x7c00U) == 0x7c00U ? from_f32(sign | rest | 0x7f800000U)
                                     : from_f32(sign | rest) * 0x1p112;
}

inline double rough_log2(double x) { return log2(x); }
inline double rough_sqrt(double x) { return sqrt(x); }

template <class T>
T read_only(const T* address) {
  return *address;
}

inline void add_atomically(Word& total, Word part) { __sync_fetch_and_add(&total, part); }
inline void raise_atomically(Word& most, Word other) {
  for (Word seen = 0; seen < other;) {
    seen = __sync_val_compare_and_swap(&most, seen, other);
  }
}
inline bool try_lock(int& lock) { return __sync_lock_test_and_set(&lock, 1) == 0; }
inline void unlock(int& lock) { __sync_lock_release(&lock); }

struct Thread {
  int number;
  Index block;
  const EmulatedThread* emulated;

  void barrier() const { emulated->barrier(emulated->self); }
  [[nodiscard]] Word exchange(Word word, int lane) const {
    return emulated->exchange(emulated->self, word, lane);
  }
  [[nodiscard]] bool any_in_warp(bool vote) const { return exchange(vote ? 1 : 0, -1) != 0; }
};

#endif

}  // namespace ulpfuzz::screens
