// Elementwise ops of two inputs, which broadcast.
#include <functional>

#include "oracles/evaluate/pointwise.hpp"
#include "oracles/ops/logistic.hpp"

namespace ulpfuzz {
namespace {

template <class Combine>
FormulaOf<std::int64_t> on_integers(Combine combine) {
  return pointwise_formula<std::int64_t>([combine](const auto& reader, const Range& range) {
    return Expected<std::int64_t>{
        elementwise(combine, reader.broadcast(0, range), reader.broadcast(1, range))};
  });
}

/// `function` takes two tiles of any real type, and their `Reader`.
template <class Generic>
Op binary(std::string name, std::string formula, Generic function,
          FormulaOf<std::int64_t> integers = nullptr, Content first = Content::real) {
  Signature signature{.name = std::move(name),
                      .formula = std::move(formula),
                      .inputs = {{"a", ShapeRule::free, first}, {"b"}},
                      .outputs = {{"out", ShapeRule::broadcast}}};
  return pointwise_op(
      std::move(signature),
      [function](const auto& reader, const Range& range) {
        return function(reader.broadcast(0, range), reader.broadcast(1, range), reader);
      },
      std::move(integers));
}

/// Integers go through unsigned arithmetic, which wraps.
template <template <class> class Arithmetic>
Op arithmetic(std::string name, std::string formula, bool takes_integers = true) {
  const auto evaluate = []<class Real>(const Tile<Real>& a, const Tile<Real>& b,
                                       const auto& /*reader*/) {
    return well_conditioned(elementwise(Arithmetic<Real>(), a, b));
  };
  return binary(std::move(name), std::move(formula), evaluate,
                takes_integers ? on_integers(Arithmetic<std::uint64_t>()) : nullptr);
}

const auto larger = [](const auto& a, const auto& b) { return maximum(a, b); };

const auto elementwise_maximum = []<class Real>(const Tile<Real>& a, const Tile<Real>& b,
                                                const auto& /*reader*/) {
  return Expected<Real>{elementwise(larger, a, b)};
};

const auto power = [](const auto& a, const auto& b, const auto& /*reader*/) {
  return well_conditioned(power_of(a, b));
};

const auto swiglu = []<class Real>(const Tile<Real>& a, const Tile<Real>& b,
                                   const Reader<Real>& reader) {
  const Expected<Real> gate = silu(a, reader.compute());
  const Real tiny = reader.compute().smallest_normal();
  const auto times_b = [&](const Tile<Real>& error) {
    return elementwise(
        [tiny](Real size, Real factor) {
          return is_finite(factor) ? Real(at_least(size, tiny) * magnitude(factor)) : Real(0);
        },
        error, b);
  };
  Expected<Real> result{elementwise(std::multiplies<Real>(), gate.exact, b), times_b(gate.scale)};
  result.carried = elementwise([](Real size) { return Real(1 + size); }, times_b(gate.carried));
  if (!gate.alternative.empty() ||
      any_of(b, [](const Real& v) { return magnitude(v) == infinity; })) {
    // Where silu(a) or its sigmoid underflows, in f32 or in the dtype that an eager chain stores
    // them in, the product with an infinity is NaN.
    const Real vanishes = format_of(reader.test().dtype()).smallest_normal() + tiny;
    result.alternative = elementwise(
        [vanishes](Real x, Real gated, Real factor, Real exact) {
          const bool lost = x < infinity && magnitude(gated) < vanishes * (1 + magnitude(x));
          return x == -infinity || (lost && magnitude(factor) == infinity) ? Real(not_a_number)
                                                                           : exact;
        },
        a, gate.exact, b, result.exact);
  }
  return result;
};

const Registration binary_ops = {
    arithmetic<std::plus>("add", "a + b"),
    arithmetic<std::minus>("sub", "a - b"),
    arithmetic<std::multiplies>("mul", "a * b"),
    arithmetic<std::divides>("div", "a / b", false),
    binary("pow", "a^b, with the special cases of C's pow", power, nullptr, Content::positive),
    binary("maximum", "the larger of a and b; NaN if either is", elementwise_maximum,
           on_integers(larger)),
    binary("swiglu", "silu(a) * b", swiglu),
};

}  // namespace
}  // namespace ulpfuzz
