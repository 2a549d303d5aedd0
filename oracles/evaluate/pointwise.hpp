// Ops whose every output element follows from a few input elements.
#pragma once

#include <functional>

#include "oracles/evaluate/reader.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// Gives a range of the output.
template <class Real>
using PointwiseFunction = std::function<Expected<Real>(const Reader<Real>&, const Range&)>;

template <class Real>
FormulaOf<Real> pointwise_formula(PointwiseFunction<Real> function);

/// `function` is generic: it takes a `Reader` of any real type, and a `Range`.
template <class Generic>
Op pointwise_op(Signature signature, Generic function, FormulaOf<std::int64_t> integers = nullptr) {
  const auto make = [&]<class Real>(Real) { return pointwise_formula<Real>(function); };
  return {std::move(signature), make_oracle(make, std::move(integers))};
}

/// For a result whose error is relative to itself.
template <class Real>
Expected<Real> well_conditioned(Tile<Real> exact) {
  Tile<Real> scale = elementwise([](Real value) { return magnitude(value); }, exact);
  return {std::move(exact), std::move(scale)};
}

}  // namespace ulpfuzz
