#include "oracles/numbers/vector_math.hpp"

#include <cstring>

#include <immintrin.h>
#include <sleef.h>

#ifdef __AVX512F__
#define SLEEF(name, ulp) Sleef_##name##d8_##ulp##avx512f
#define TABLE vector_math_avx512f
using Vector = __m512d;
#else
#define SLEEF(name, ulp) Sleef_##name##d4_##ulp##avx2
#define TABLE vector_math_avx2
using Vector = __m256d;
#endif

// NOLINTBEGIN(portability-simd-intrinsics): this file is built for x86-64 alone.
namespace ulpfuzz {
namespace {

constexpr int width = sizeof(Vector) / sizeof(double);

Vector load(const double* values, int count) {
  Vector vector = {};
  std::memcpy(&vector, values, count * sizeof(double));
  return vector;
}

/// -0, which changes no sum.
constexpr Vector nothing = -Vector{};

#ifdef __AVX512F__

/// 2^(i / 16)
constexpr double sixteenths[] = {
    0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};

/// e^x = 2^n e^r, where n is a multiple of 1/16 and |r| <= ln(2) / 32, so that Taylor's series is
/// within 2^-50 by r^6. It has half the instructions of SLEEF's, which is within 2^-52.
Vector exponential(Vector x) {
  const auto all = [](double value) { return _mm512_set1_pd(value); };
  constexpr double rounder = 0x1.8p48;                         // Its spacing is 1/16.
  x = _mm512_min_pd(all(1000), _mm512_max_pd(all(-1000), x));  // NaN passes, as the second operand.
  const Vector rounded = _mm512_fmadd_pd(x, all(0x1.71547652b82fep0), all(rounder));
  const Vector n = rounded - rounder;
  Vector r = _mm512_fnmadd_pd(n, all(0x1.62e42fefa39efp-1), x);
  r = _mm512_fnmadd_pd(n, all(0x1.abc9e3b39803fp-56), r);
  Vector series = _mm512_fmadd_pd(r, all(1.0 / 720), all(1.0 / 120));
  series = _mm512_fmadd_pd(r, series, all(1.0 / 24));
  series = _mm512_fmadd_pd(r, series, all(1.0 / 6));
  series = _mm512_fmadd_pd(r, series, all(0.5));
  series = _mm512_fmadd_pd(r * r, series, r);
  const Vector power = _mm512_permutex2var_pd(load(sixteenths, width), _mm512_castpd_si512(rounded),
                                              load(sixteenths + width, width));
  // Intel's processors are slow to underflow, and masked rows are full of -inf.
  const __mmask8 is_not_zero = _mm512_cmp_pd_mask(x, all(-746), _CMP_NLT_UQ);
  return _mm512_maskz_scalef_pd(is_not_zero, _mm512_fmadd_pd(power, series, power), n);
}

Vector widened(__m128i halves) { return _mm512_cvtps_pd(_mm256_cvtph_ps(halves)); }

Vector sums_within(Vector x) {
  x += __builtin_shufflevector(nothing, x, 7, 8, 9, 10, 11, 12, 13, 14);
  x += __builtin_shufflevector(nothing, x, 6, 7, 8, 9, 10, 11, 12, 13);
  return x + __builtin_shufflevector(nothing, x, 4, 5, 6, 7, 8, 9, 10, 11);
}

Vector last_of(Vector x) { return __builtin_shufflevector(x, x, 7, 7, 7, 7, 7, 7, 7, 7); }

#else

Vector exponential(Vector x) { return SLEEF(exp, u10)(x); }

Vector widened(__m128i halves) { return _mm256_cvtps_pd(_mm_cvtph_ps(halves)); }

Vector sums_within(Vector x) {
  x += __builtin_shufflevector(nothing, x, 3, 4, 5, 6);
  return x + __builtin_shufflevector(nothing, x, 2, 3, 4, 5);
}

Vector last_of(Vector x) { return __builtin_shufflevector(x, x, 3, 3, 3, 3); }

#endif

/// Stores `make(first, count)` for each whole vector of an array, and then for what is left.
template <class Make>
void fill(double* out, int count, Make make) {
  int done = 0;
  for (; done + width <= count; done += width) {
    const Vector result = make(done, width);
    std::memcpy(out + done, &result, sizeof result);
  }
  if (done < count) {
    const Vector result = make(done, count - done);
    std::memcpy(out + done, &result, (count - done) * sizeof(double));
  }
}

template <auto function>
[[gnu::flatten]] void unary(const double* x, double* out, int count) {
  fill(out, count, [=](int first, int some) { return function(load(x + first, some)); });
}

void power(const double* base, const double* exponent, double* out, int count) {
  fill(out, count, [=](int first, int some) {
    return SLEEF(pow, u10)(load(base + first, some), load(exponent + first, some));
  });
}

void decode_halves(const void* bits, double* out, int count) {
  fill(out, count, [in = static_cast<const short*>(bits)](int first, int some) {
    __m128i halves = {};
    std::memcpy(&halves, in + first, some * sizeof(short));
    return widened(halves);
  });
}

void add_up(double start, double* values, int count) {
  Vector before = nothing + start;
  fill(values, count, [&](int first, int some) {
    const Vector within = sums_within(load(values + first, some));
    const Vector sums = before + within;
    before += last_of(within);
    return sums;
  });
}

}  // namespace

// A screen needs about 40 bits, so the faster 3.5 ULP forms serve where SLEEF has them.
const VectorMath TABLE = {{unary<exponential>, unary<SLEEF(expm1, u10)>, unary<SLEEF(log, u35)>,
                           unary<SLEEF(log1p, u10)>, unary<SLEEF(sin, u35)>, unary<SLEEF(cos, u35)>,
                           unary<SLEEF(tanh, u35)>, unary<SLEEF(erf, u10)>},
                          power,
                          decode_halves,
                          add_up};

}  // namespace ulpfuzz
// NOLINTEND(portability-simd-intrinsics)
