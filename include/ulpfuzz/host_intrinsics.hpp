// CUDA's atomics and intrinsics for a kernel that the host compiler builds. Include kernel.hpp
// instead. The approximate ones are as exact here as the host's maths library.
#pragma once

#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

// Unlike <cmath> and <cstdlib>, these make a bare exp(x) or abs(x) of a float a float.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdlib.h>

namespace ulpfuzz::detail {

/// Gives the old value. Blocks run on several cores, so this is truly atomic.
template <class T, class Change>
T atomically(T* address, const Change& change) {
  using Word = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  static_assert(sizeof(T) == sizeof(Word));
  const std::atomic_ref place(*reinterpret_cast<Word*>(address));
  for (Word word = place.load();;) {
    T old;
    std::memcpy(static_cast<void*>(&old), &word, sizeof word);
    const T changed = change(old);
    Word next = 0;
    std::memcpy(&next, static_cast<const void*>(&changed), sizeof next);
    if (place.compare_exchange_weak(word, next)) {
      return old;
    }
  }
}

template <class T>
concept Half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <class T>
concept Number = std::is_arithmetic_v<T>;

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA chose the names.

#define ULPFUZZ_ATOMIC(name, result)                                          \
  template <class T>                                                          \
  T name(T* address, const std::type_identity_t<T>& value) {                  \
    return ulpfuzz::detail::atomically(                                       \
        address, [=]([[maybe_unused]] const T& old) -> T { return result; }); \
  }
ULPFUZZ_ATOMIC(atomicAdd, old + value)
ULPFUZZ_ATOMIC(atomicAdd_block, old + value)
ULPFUZZ_ATOMIC(atomicSub, old - value)
ULPFUZZ_ATOMIC(atomicExch, value)
ULPFUZZ_ATOMIC(atomicMin, value < old ? value : old)
ULPFUZZ_ATOMIC(atomicMax, value > old ? value : old)
ULPFUZZ_ATOMIC(atomicAnd, (old & value))
ULPFUZZ_ATOMIC(atomicOr, old | value)
ULPFUZZ_ATOMIC(atomicXor, old ^ value)
ULPFUZZ_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ULPFUZZ_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef ULPFUZZ_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  std::atomic_ref(*address).compare_exchange_strong(expected, value);
  return expected;
}

inline void __threadfence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline void __threadfence_block() {}

[[noreturn]] inline void __trap() { __builtin_trap(); }

// Macros, so that a misaligned address is reported at the caller's line.
#define __ldg(...) (*(__VA_ARGS__))
#define __ldcs(...) (*(__VA_ARGS__))
#define __stwb(address, ...) static_cast<void>(*(address) = (__VA_ARGS__))
#define __stcs __stwb

/// As in device code, these pass over a NaN.
template <ulpfuzz::detail::Number A, ulpfuzz::detail::Number B>
std::common_type_t<A, B> min(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return second < first || std::isnan(first) ? second : first;
}

template <ulpfuzz::detail::Number A, ulpfuzz::detail::Number B>
std::common_type_t<A, B> max(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return second > first || std::isnan(first) ? second : first;
}

// These win over std::min and std::max under `using namespace std`.
inline float min(float a, float b) { return std::fmin(a, b); }
inline float max(float a, float b) { return std::fmax(a, b); }
inline double min(double a, double b) { return std::fmin(a, b); }
inline double max(double a, double b) { return std::fmax(a, b); }

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline int __clzll(unsigned long long bits) { return std::countl_zero(bits); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline int __ffsll(unsigned long long bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? std::fmin(x, 1.0F) : 0; }
inline float __fdividef(float a, float b) { return a / b; }

inline float __frsqrt_rn(float x) { return static_cast<float>(1 / std::sqrt(double{x})); }
inline float normcdff(float x) { return static_cast<float>(std::erfc(x * -M_SQRT1_2) / 2); }
inline int __float2int_rn(float x) {
  return std::isnan(x)
             ? 0
             : static_cast<int>(std::fmin(std::fmax(std::rint(double{x}), -0x1p31), 0x1p31 - 1));
}

inline float ulpfuzz_rsqrt(float x) { return 1 / std::sqrt(x); }
inline double ulpfuzz_rsqrt(double x) { return 1 / std::sqrt(x); }

// The C library declares some of these names for itself.
#define rsqrt ulpfuzz_rsqrt
#define rsqrtf __frsqrt_rn
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __tanhf tanhf
#define __powf powf

// The toolkit gives the host the other arithmetic of half and bf16.
#define ULPFUZZ_THROUGH_FLOAT(name, function)               \
  template <ulpfuzz::detail::Half T>                        \
  T name(T x) {                                             \
    return static_cast<T>(function(static_cast<float>(x))); \
  }
ULPFUZZ_THROUGH_FLOAT(hexp, expf)
ULPFUZZ_THROUGH_FLOAT(hlog, logf)
ULPFUZZ_THROUGH_FLOAT(hsin, sinf)
ULPFUZZ_THROUGH_FLOAT(hcos, cosf)
ULPFUZZ_THROUGH_FLOAT(hsqrt, sqrtf)
ULPFUZZ_THROUGH_FLOAT(hrsqrt, rsqrtf)
ULPFUZZ_THROUGH_FLOAT(hrcp, __frcp_rn)
#undef ULPFUZZ_THROUGH_FLOAT

template <ulpfuzz::detail::Half T>
T __hfma(T a, T b, T c) {
  const auto wide = [](T x) { return double{static_cast<float>(x)}; };
  return static_cast<T>(std::fma(wide(a), wide(b), wide(c)));
}

inline __half2 h2exp(const __half2& x) { return {hexp(x.x), hexp(x.y)}; }

inline __half2 __hfma2(const __half2& a, const __half2& b, const __half2& c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

inline __nv_bfloat162 __hfma2(const __nv_bfloat162& a, const __nv_bfloat162& b,
                              const __nv_bfloat162& c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
