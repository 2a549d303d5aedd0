// The exact values of the pointwise nodes.
#include "oracles/graph/run/pointwise.hpp"
#include "oracles/ops/logistic.hpp"

namespace ulpfuzz::traced {
namespace {

/// Far past the compute type's range, yet finite in every tier: an overflow is then the same in all
/// of them, and stays apart from a true infinity.
template <class Real>
Real overflowed(const Precision& precision) {
  return Real(precision.compute.largest) * 0x1p64;
}

template <class Real>
Tile<Real> function_values(Unary function, const Tile<Real>& x, const Precision& precision) {
  switch (function) {
    case Unary::negative:
      return elementwise(std::negate<Real>(), x);
    case Unary::abs:
      return elementwise([](Real v) { return magnitude(v); }, x);
    case Unary::shift:
    case Unary::unknown:
      return copy_of(x);
    case Unary::floor:
      return elementwise(
          [](Real v) {
            using std::floor;
            return Real(floor(v));
          },
          x);
    case Unary::rint:
      return elementwise(
          [](Real v) {
            using std::rint;
            return Real(rint(v));
          },
          x);
    case Unary::reciprocal:
      return elementwise([](Real v) { return Real(1 / v); }, x);
    case Unary::sqrt:
      return elementwise([](Real v) { return root(v); }, x);
    case Unary::rsqrt:
      return elementwise([](Real v) { return Real(1 / root(v)); }, x);
    case Unary::exp:
    case Unary::expm1: {
      const Real most = std::log(overflowed<Extended>(precision));
      return function_of(
          function == Unary::exp ? Function::exp : Function::expm1,
          elementwise([most](Real v) { return v > most && v < infinity ? most : v; }, x));
    }
    case Unary::sigmoid:
      return logistic(x);
    case Unary::normal_cdf: {
      const Real factor = -root(Real(0.5));
      const Tile<Real> scaled = elementwise([factor](Real v) { return Real(v * factor); }, x);
      return elementwise([](Real v) { return Real(v / 2); }, function_of(Function::erfc, scaled));
    }
    default:
      constexpr std::array others = {Function::log, Function::log1p, Function::sin,
                                     Function::cos, Function::tanh,  Function::erf};
      return function_of(others.at(static_cast<int>(function) - static_cast<int>(Unary::log)), x);
  }
}

double bits_combined(BitOperation operation, double first, double second) {
  const auto whole = [](double x) { return std::abs(x) < 0x1p53 ? std::llround(x) : 0; };
  const std::int64_t a = whole(first);
  const std::int64_t b = whole(second);
  const std::array results = {a & b, a | b, a ^ b, a >> std::clamp<std::int64_t>(b, 0, 63)};
  return static_cast<double>(results.at(static_cast<int>(operation)));
}

}  // namespace

template <class Real>
Tile<Real> values_of(const Pointwise<Real>& step) {
  const auto& [node, bound, precision, operands] = step;
  const Tile<Real>& a = step.value(0);
  const Tile<Real>& b = step.value(1);
  const Tile<Real>& c = step.value(2);
  switch (node.kind) {
    case Kind::function:
      return function_values(node.function, a, precision);
    case Kind::add:
      return node.number > 0 ? elementwise(std::plus<Real>(), a, b)
                             : elementwise(std::minus<Real>(), a, b);
    case Kind::product: {
      Tile<Real> product = elementwise(std::multiplies<Real>(), a, b);
      for (const SharedBlock<Real>& factor : operands.subspan(2)) {
        product = elementwise(std::multiplies<Real>(), product, factor->value);
      }
      return product;
    }
    case Kind::power:
      return elementwise(
          [most = overflowed<Real>(precision)](Real v, Real x, Real y) {
            const bool overflows = magnitude(v) > most && x != 0 && is_finite(x) && is_finite(y);
            return overflows ? (v < 0 ? Real(-most) : most) : v;
          },
          power_of(a, b), a, b);
    case Kind::maximum:
      return elementwise([](Real x, Real y) { return maximum(x, y); }, a, b);
    case Kind::less:
      return elementwise([](Real x, Real y) { return Real(x < y ? 1 : 0); }, a, b);
    case Kind::less_equal:
      return elementwise([](Real x, Real y) { return Real(x <= y ? 1 : 0); }, a, b);
    case Kind::equal:
      return elementwise([](Real x, Real y) { return Real(x == y ? 1 : 0); }, a, b);
    case Kind::where:
      return elementwise([](Real is, Real x, Real y) { return is != 0 ? x : y; }, a, b, c);
    case Kind::bits:
      return elementwise(
          [operation = static_cast<BitOperation>(node.index)](Real x, Real y) {
            return Real(bits_combined(operation, static_cast<double>(x), static_cast<double>(y)));
          },
          a, b);
    case Kind::narrow:
      return copy_of(a);
    default:
      return with_rounding(bound.format, [&](auto rounded) {
        return elementwise([=](Real v) { return Real(rounded(static_cast<double>(v))); }, a);
      });
  }
}

template Tile<double> values_of(const Pointwise<double>&);
template Tile<Extended> values_of(const Pointwise<Extended>&);
template Tile<Multi> values_of(const Pointwise<Multi>&);

}  // namespace ulpfuzz::traced
