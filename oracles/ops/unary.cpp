// Elementwise ops of one input.
#include "oracles/evaluate/pointwise.hpp"
#include "oracles/evaluate/tabulated.hpp"
#include "oracles/ops/logistic.hpp"

namespace ulpfuzz {
namespace {

/// `function` takes a tile of any real type, and the compute format.
template <class Generic>
Op unary(std::string name, std::string formula, Generic function, Content content = Content::real) {
  Signature signature{.name = std::move(name),
                      .formula = std::move(formula),
                      .inputs = {{"x", ShapeRule::free, content}},
                      .outputs = {{"out", ShapeRule::broadcast}}};
  return pointwise_op(std::move(signature), [function](const auto& reader, const Range& range) {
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

/// `unary` of `cheap(x, costly(x))`, for a costly part that takes longer than a look in a table.
template <class Costly, class Cheap>
Op tabulated(std::string name, std::string formula, Costly costly, Cheap cheap,
             Content content = Content::real) {
  const auto evaluate = [=](const auto& x, const FloatFormat&) { return cheap(x, costly(x)); };
  Op op = unary(std::move(name), std::move(formula), evaluate, content);
  std::get<FormulaOf<double>>(op.oracles.front().formulas) = tabulated_formula(costly, cheap);
  return op;
}

Op slow_elementary(const std::string& name, std::string formula, Function function,
                   Content content = Content::real) {
  return tabulated(
      name, std::move(formula), [function](const auto& x) { return function_of(function, x); },
      [](const auto& /*x*/, auto exact) { return well_conditioned(std::move(exact)); }, content);
}

const auto square_root = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  return well_conditioned(elementwise([](Real v) { return root(v); }, x));
};

const auto reciprocal_root = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  return well_conditioned(elementwise([](Real v) { return Real(1 / root(v)); }, x));
};

const auto softplus_value = []<class Real>(const Tile<Real>& x) {
  return elementwise([](Real v, Real rest) { return Real(at_least(v, Real(0)) + rest); }, x,
                     function_of(Function::log1p, decay(x)));
};

const auto with_exponential_scale = []<class Real>(const Tile<Real>& x, Tile<Real> exact) {
  Tile<Real> scale =
      elementwise([](Real v, Real value) { return exponential_scale(v, value); }, x, exact);
  return Expected<Real>{std::move(exact), std::move(scale)};
};

// The usual forms add 1 to erf or tanh, so the gate's error is absolute and the scale is |x|.
const auto gelu_of_gate = []<class Real>(const Tile<Real>& x, const Tile<Real>& gate) {
  return gated(x, gate, Tile<Real>(x.size(), 1));
};

const auto erf_gate = []<class Real>(const Tile<Real>& x) {
  const Real factor = -root(Real(0.5));
  const Tile<Real> tail =
      function_of(Function::erfc, elementwise([factor](Real v) { return Real(v * factor); }, x));
  return elementwise([](Real v) { return Real(v / 2); }, tail);
};

// (1 + tanh(y)) / 2 is logistic(2y), which does not cancel.
const auto gelu_tanh = []<class Real>(const Tile<Real>& x, const FloatFormat&) {
  const Real linear = 2 * root(Real(2 / pi<Real>()));
  const Real cubic = linear * 44715 / 1000000;
  const Tile<Real> twice_y =
      elementwise([=](Real v) { return Real(v * (linear + cubic * v * v)); }, x);
  return gelu_of_gate(x, logistic(twice_y));
};

const Registration unary_ops = {
    elementary("exp", "e^x", Function::exp),
    slow_elementary("expm1", "e^x - 1", Function::expm1),
    elementary("log", "ln(x)", Function::log, Content::positive),
    slow_elementary("log1p", "ln(1 + x)", Function::log1p, Content::positive),
    elementary("sin", "sin(x)", Function::sin),
    elementary("cos", "cos(x)", Function::cos),
    slow_elementary("tanh", "tanh(x)", Function::tanh),
    slow_elementary("erf", "erf(x)", Function::erf),
    unary("sqrt", "sqrt(x)", square_root, Content::positive),
    unary("rsqrt", "1 / sqrt(x)", reciprocal_root, Content::positive),
    unary("sigmoid", "1 / (1 + e^-x)",
          [](const auto& x, const FloatFormat& compute) { return sigmoid(x, compute); }),
    unary("silu", "x * sigmoid(x)",
          [](const auto& x, const FloatFormat& compute) { return silu(x, compute); }),
    tabulated("softplus", "ln(1 + e^x)", softplus_value, with_exponential_scale),
    tabulated("gelu", "x * (1 + erf(x / sqrt(2))) / 2", erf_gate, gelu_of_gate),
    unary("gelu_tanh", "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2", gelu_tanh),
};

}  // namespace
}  // namespace ulpfuzz
