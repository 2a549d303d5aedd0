#include "oracles/numbers/functions.hpp"

#include <cmath>

#include "oracles/numbers/erfc.hpp"
#include "oracles/numbers/extended_exp.hpp"
#include "oracles/numbers/real.hpp"
#include "oracles/numbers/vector_math.hpp"

namespace ulpfuzz {

const VectorMath* vector_math() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return &vector_math_avx512f;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return &vector_math_avx2;
  }
#endif
  return nullptr;
}

namespace {

template <class Real>
Real scalar(Function function, Real x) {
  switch (function) {
    case Function::exp:
      return std::exp(x);
    case Function::expm1:
      return std::expm1(x);
    case Function::log:
      return std::log(x);
    case Function::log1p:
      return std::log1p(x);
    case Function::sin:
      return std::sin(x);
    case Function::cos:
      return std::cos(x);
    case Function::tanh:
      return std::tanh(x);
    case Function::erf:
      return std::erf(x);
    case Function::erfc:
      break;
  }
  return std::erfc(x);
}

// Boost wraps some of these in domain checks that throw, so they are called on its back end.
Multi scalar(Function function, const Multi& x) {
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  constexpr Unary functions[] = {mpfr_exp, mpfr_expm1, mpfr_log, mpfr_log1p, mpfr_sin,
                                 mpfr_cos, mpfr_tanh,  mpfr_erf, mpfr_erfc};
  Multi result;
  // Rounding towards zero keeps tanh(200) below 1, in the binade that it belongs to.
  const bool saturates = function == Function::tanh || function == Function::erf ||
                         function == Function::cos || function == Function::expm1;
  functions[static_cast<int>(function)](result.backend().data(), x.backend().data(),
                                        saturates ? MPFR_RNDZ : MPFR_RNDN);
  return result;
}

template <class Real>
Real scalar_power(Real base, Real exponent) {
  return std::pow(base, exponent);
}

Multi scalar_power(const Multi& base, const Multi& exponent) {
  Multi result;
  mpfr_pow(result.backend().data(), base.backend().data(), exponent.backend().data(), MPFR_RNDN);
  return result;
}

}  // namespace

template <class Real>
Tile<Real> function_of(Function function, const Tile<Real>& x) {
  Tile<Real> result(x.size());
  if constexpr (std::is_same_v<Real, double>) {
    if (function == Function::erfc) {
      return screen_erfc(x);
    }
    if (const VectorMath* math = vector_math()) {
      math->unary[static_cast<int>(function)](x.data(), result.data(), x.size());
      return result;
    }
  } else if constexpr (std::is_same_v<Real, Extended>) {
    if (function == Function::exp) {
      return screen_exp(x);
    }
  }
  for (int i = 0; i < x.size(); ++i) {
    result[i] = scalar(function, x[i]);
  }
  return result;
}

template <class Real>
Tile<Real> power_of(const Tile<Real>& base, const Tile<Real>& exponent) {
  Tile<Real> result(base.size());
  if constexpr (std::is_same_v<Real, double>) {
    if (const VectorMath* math = vector_math()) {
      math->power(base.data(), exponent.data(), result.data(), base.size());
      return result;
    }
  }
  for (int i = 0; i < base.size(); ++i) {
    result[i] = scalar_power(base[i], exponent[i]);
  }
  return result;
}

template Tile<double> function_of(Function, const Tile<double>&);
template Tile<Extended> function_of(Function, const Tile<Extended>&);
template Tile<Multi> function_of(Function, const Tile<Multi>&);
template Tile<double> power_of(const Tile<double>&, const Tile<double>&);
template Tile<Extended> power_of(const Tile<Extended>&, const Tile<Extended>&);
template Tile<Multi> power_of(const Tile<Multi>&, const Tile<Multi>&);

}  // namespace ulpfuzz
