#include "oracles/numbers/vector_math.hpp"

#include <cstring>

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

namespace ulpfuzz {
namespace {

constexpr int width = sizeof(Vector) / sizeof(double);

Vector load(const double* values, int count) {
  Vector vector = {};
  std::memcpy(&vector, values, count * sizeof(double));
  return vector;
}

template <auto function, class... Inputs>
void over_arrays(double* out, int count, Inputs... inputs) {
  int done = 0;
  for (; done + width <= count; done += width) {
    const Vector result = function(load(inputs + done, width)...);
    std::memcpy(out + done, &result, sizeof result);
  }
  if (done < count) {
    const Vector result = function(load(inputs + done, count - done)...);
    std::memcpy(out + done, &result, (count - done) * sizeof(double));
  }
}

template <auto function>
void unary(const double* x, double* out, int count) {
  over_arrays<function>(out, count, x);
}

void power(const double* base, const double* exponent, double* out, int count) {
  over_arrays<SLEEF(pow, u10)>(out, count, base, exponent);
}

}  // namespace

// A screen needs about 40 bits, so the faster 3.5 ULP forms serve where SLEEF has them.
const VectorMath TABLE = {
    {unary<SLEEF(exp, u10)>, unary<SLEEF(expm1, u10)>, unary<SLEEF(log, u35)>,
     unary<SLEEF(log1p, u10)>, unary<SLEEF(sin, u35)>, unary<SLEEF(cos, u35)>,
     unary<SLEEF(tanh, u35)>, unary<SLEEF(erf, u10)>, unary<SLEEF(erfc, u15)>},
    power};

}  // namespace ulpfuzz
