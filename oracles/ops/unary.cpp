// Elementwise ops of one input.
#include "oracles/evaluate/pointwise.hpp"
#include "oracles/ops/logistic.hpp"

namespace ulpfuzz {
namespace {

/// `function` takes a tile of any real type, and the compute format.
template <class Generic>
Op unary(std::string name, std::string formula, Generic function, Content content = Content::real) {
  return pointwise_op({.name = std::move(name),
                       .formula = std::move(formula),
                       .inputs = {{"x", ShapeRule::free, content}},
                       .outputs = {{"out", ShapeRule::broadcast}}},
                      [function](const auto& reader, const Range& range) {
                        return function(reader.broadcast(0, range), reader.compute());
                      });
}

Op elementary(const std::string& name, std::string formula, Function function,
              Content content = Content::real) {
  const auto evaluate = [function](const auto& x, const FloatFormat&) {
    return well_conditioned(function_of(function, x));
  };
  return unary(name, std::move(formula), evaluate, content);
}

const auto square_root = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  return well_conditioned(elementwise([](Real v) { return root(v); }, x));
};

const auto reciprocal_root = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  return well_conditioned(elementwise([](Real v) { return Real(1 / root(v)); }, x));
};

const auto softplus = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  Expected<Real> result{
      elementwise([](Real v, Real rest) { return Real(at_least(v, Real(0)) + rest); }, x,
                  function_of(Function::log1p, decay(x)))};
  result.scale =
      elementwise([](Real v, Real exact) { return exponential_scale(v, exact); }, x, result.exact);
  return result;
};

// The usual forms add 1 to erf or tanh, so the gate's error is absolute and the scale is |x|.
const auto gelu = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  const Real factor = -root(Real(0.5));
  const Tile<Real> tail =
      function_of(Function::erfc, elementwise([factor](Real v) { return Real(v * factor); }, x));
  return gated(x, elementwise([](Real v) { return Real(v / 2); }, tail), Tile<Real>(x.size(), 1));
};

// (1 + tanh(y)) / 2 is logistic(2y), which does not cancel.
const auto gelu_tanh = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  const Real linear = 2 * root(Real(2 / pi<Real>()));
  const Real cubic = linear * 44715 / 1000000;
  const Tile<Real> twice_y =
      elementwise([=](Real v) { return Real(v * (linear + cubic * v * v)); }, x);
  return gated(x, logistic(twice_y), Tile<Real>(x.size(), 1));
};

const Registration ops = {
    elementary("exp", "e^x", Function::exp),
    elementary("expm1", "e^x - 1", Function::expm1),
    elementary("log", "ln(x)", Function::log, Content::positive),
    elementary("log1p", "ln(1 + x)", Function::log1p, Content::positive),
    elementary("sin", "sin(x)", Function::sin),
    elementary("cos", "cos(x)", Function::cos),
    elementary("tanh", "tanh(x)", Function::tanh),
    elementary("erf", "erf(x)", Function::erf),
    unary("sqrt", "sqrt(x)", square_root, Content::positive),
    unary("rsqrt", "1 / sqrt(x)", reciprocal_root, Content::positive),
    unary("sigmoid", "1 / (1 + e^-x)",
          [](const auto& x, const FloatFormat& compute) { return sigmoid(x, compute); }),
    unary("silu", "x * sigmoid(x)",
          [](const auto& x, const FloatFormat& compute) { return silu(x, compute); }),
    unary("softplus", "ln(1 + e^x)", softplus),
    unary("gelu", "x * (1 + erf(x / sqrt(2))) / 2", gelu),
    unary("gelu_tanh", "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2", gelu_tanh),
};

}  // namespace
}  // namespace ulpfuzz
