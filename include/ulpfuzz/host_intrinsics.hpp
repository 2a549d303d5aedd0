// CUDA's intrinsics for a kernel that the host compiler builds. Include kernel.hpp instead.
// The approximate ones are as exact here as the host's maths library.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

// Unlike <cmath> and <cstdlib>, these make a bare exp(x) or abs(x) of a float a float.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdlib.h>

namespace ulpfuzz::detail {

template <class To, class From>
To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

/// Converts as PTX does: towards zero, clamped to the integer's range.
template <class Integer>
Integer clamped(double x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) {
    return sizeof(Integer) == 8 ? static_cast<Integer>(1ULL << 63) : 0;
  }
  if (x >= static_cast<double>(Limits::max())) {
    return Limits::max();
  }
  return x <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(x);
}

/// `T`, if it is half or bf16.
template <class T>
using Half = std::enable_if_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, T>;

/// The type of `A + B`, if both are numbers.
template <class A, class B>
using Common = typename std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>,
                                         std::common_type<A, B>>::type;

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA chose the names.

[[noreturn]] inline void __trap() { __builtin_trap(); }

// Macros, so that a misaligned address is reported at the caller's line.
#define __ldg(...) (*(__VA_ARGS__))
#define __ldcs(...) (*(__VA_ARGS__))
#define __stwb(address, ...) static_cast<void>(*(address) = (__VA_ARGS__))
#define __stcs __stwb

/// As in device code, these pass over a NaN.
template <class A, class B>
ulpfuzz::detail::Common<A, B> min(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return second < first || std::isnan(first) ? second : first;
}

template <class A, class B>
ulpfuzz::detail::Common<A, B> max(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return second > first || std::isnan(first) ? second : first;
}

// These win over std::min and std::max under `using namespace std`.
inline float min(float a, float b) { return std::fmin(a, b); }
inline float max(float a, float b) { return std::fmax(a, b); }
inline double min(double a, double b) { return std::fmin(a, b); }
inline double max(double a, double b) { return std::fmax(a, b); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(unsigned long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline int __ffsll(unsigned long long bits) {
  return __builtin_ffsll(static_cast<long long>(bits));
}
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }

inline int __float_as_int(float x) { return ulpfuzz::detail::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return ulpfuzz::detail::same_bits<unsigned>(x); }
inline float __int_as_float(int bits) { return ulpfuzz::detail::same_bits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return ulpfuzz::detail::same_bits<float>(bits); }
inline long long __double_as_longlong(double x) { return ulpfuzz::detail::same_bits<long long>(x); }
inline double __longlong_as_double(long long bits) {
  return ulpfuzz::detail::same_bits<double>(bits);
}

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? std::fmin(x, 1.0F) : 0; }

/// A GPU multiplies by the reciprocal, which it flushes to zero if `b` is beyond 2^126.
inline float __fdividef(float a, float b) {
  return std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

inline float __frsqrt_rn(float x) { return static_cast<float>(1 / std::sqrt(double{x})); }
inline float normcdff(float x) { return static_cast<float>(std::erfc(x * -M_SQRT1_2) / 2); }

#define ULPFUZZ_TO_INTEGER(name, Real, Integer)                                                 \
  inline Integer name##_rn(Real x) { return ulpfuzz::detail::clamped<Integer>(std::rint(x)); }  \
  inline Integer name##_rz(Real x) { return ulpfuzz::detail::clamped<Integer>(x); }             \
  inline Integer name##_rd(Real x) { return ulpfuzz::detail::clamped<Integer>(std::floor(x)); } \
  inline Integer name##_ru(Real x) { return ulpfuzz::detail::clamped<Integer>(std::ceil(x)); }
ULPFUZZ_TO_INTEGER(__float2int, float, int)
ULPFUZZ_TO_INTEGER(__float2uint, float, unsigned)
ULPFUZZ_TO_INTEGER(__float2ll, float, long long)
ULPFUZZ_TO_INTEGER(__float2ull, float, unsigned long long)
#undef ULPFUZZ_TO_INTEGER

/// A GPU computes `exp2f(y * __log2f(x))`, which is NaN for a negative base, and for 0 times
/// infinity.
inline float ulpfuzz_fast_power(float x, float y) {
  return std::isnan(y * std::log2(x)) ? NAN : std::pow(std::fabs(x), y);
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
#define __powf ulpfuzz_fast_power

// The toolkit gives the host the other arithmetic of half and bf16.
#define ULPFUZZ_THROUGH_FLOAT(name, function)               \
  template <class T>                                        \
  ulpfuzz::detail::Half<T> name(T x) {                      \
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

template <class T>
ulpfuzz::detail::Half<T> __hfma(T a, T b, T c) {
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
