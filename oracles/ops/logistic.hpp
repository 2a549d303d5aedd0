// The logistic function, which several activations are built on.
#pragma once

#include <ulpfuzz/float_format.hpp>

#include "oracles/formula.hpp"
#include "oracles/numbers/functions.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

/// exp(-|x|), which cannot overflow.
template <class Real>
Tile<Real> decay(const Tile<Real>& x) {
  return function_of(Function::exp, elementwise([](Real v) { return Real(-magnitude(v)); }, x));
}

template <class Real>
Tile<Real> logistic(const Tile<Real>& x) {
  return elementwise([](Real v, Real e) { return Real((v < 0 ? e : Real(1)) / (1 + e)); }, x,
                     decay(x));
}

/// Forms that scale x before taking exp(x) amplify that rounding by |x|.
template <class Real>
Real exponential_scale(const Real& x, const Real& exact) {
  return exact == 0 ? Real(0) : Real(exact * (1 + at_least(Real(-x), Real(0))));
}

template <class Real>
Expected<Real> sigmoid(const Tile<Real>& x, const FloatFormat& compute) {
  // 1 / (1 + exp(-x)) gives 0 once exp overflows, an error of up to T: 16 units of this scale.
  const Real overflow_below = std::ceil(std::log(compute.smallest_normal()));
  const Real lost = compute.smallest_normal() / compute.roundoff() / 16;
  Expected<Real> result{logistic(x)};
  result.scale = elementwise(
      [=](Real v, Real exact) {
        return Real(exponential_scale(v, exact) + (v < overflow_below ? lost : Real(0)));
      },
      x, result.exact);
  return result;
}

/// x times a gate that closes towards -inf. There the limit is 0, and the product is NaN.
template <class Real>
Expected<Real> gated(const Tile<Real>& x, const Tile<Real>& gate, const Tile<Real>& gate_scale) {
  Expected<Real> result{
      elementwise([](Real v, Real g) { return v == -infinity ? Real(-0.0) : Real(v * g); }, x,
                  gate),
      elementwise([](Real v, Real s) { return is_finite(v) ? Real(magnitude(v) * s) : Real(0); }, x,
                  gate_scale)};
  result.carried =
      elementwise([](Real v) { return is_finite(v) ? Real(1 + magnitude(v)) : Real(1); }, x);
  if (any_of(x, [](const Real& v) { return v == -infinity; })) {
    result.alternative = elementwise(std::multiplies<Real>(), x, gate);
  }
  return result;
}

template <class Real>
Expected<Real> silu(const Tile<Real>& x, const FloatFormat& compute) {
  const Expected<Real> gate = sigmoid(x, compute);
  return gated(x, gate.exact, gate.scale);
}

}  // namespace ulpfuzz
