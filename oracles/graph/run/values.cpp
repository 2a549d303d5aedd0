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

/// Exact at the powers of two.
template <class Real>
Tile<Real> in_base_two(Unary function, const Tile<Real>& x, const Precision& precision) {
  const Real ln2 = function_of(Function::log, Tile<Real>(1, 2))[0];
  if (function == Unary::log2) {
    return elementwise(
        [ln2](Real logarithm, Real v) {
          return is_power_of_two(v) && v > 0 ? whole_value(Unary::logb, v) : Real(logarithm / ln2);
        },
        function_of(Function::log, x), x);
  }
  const Real most = std::log2(overflowed<Extended>(precision));
  const Tile<Real> capped =
      elementwise([most](Real v) { return v > most && v < infinity ? most : v; }, x);
  return elementwise(
      [](Real power, Real v) {
        const bool is_whole = magnitude(v) <= 1022 && whole_value(Unary::floor, v) == v;
        return is_whole ? Real(power_of_two(static_cast<std::int64_t>(static_cast<double>(v))))
                        : power;
      },
      function_of(Function::exp, elementwise([ln2](Real v) { return Real(v * ln2); }, capped)),
      capped);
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
    case Unary::assumed:
      return copy_of(x);
    case Unary::floor:
    case Unary::rint:
    case Unary::trunc:
    case Unary::logb:
      return elementwise([function](Real v) { return whole_value(function, v); }, x);
    case Unary::exp2:
    case Unary::log2:
      return in_base_two(function, x, precision);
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

}  // namespace

double bits_combined(const Node& node, double first, double second) {
  const auto whole = [](double x) { return std::abs(x) < 0x1p53 ? std::llround(x) : 0; };
  const std::int64_t a = whole(first);
  const std::int64_t b = whole(second);
  if (static_cast<BitOperation>(node.index) == BitOperation::whole_quotient) {
    const std::int64_t quotient = b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return static_cast<double>(quotient);
  }
  const std::array results = {a & b, a | b, a ^ b, a >> std::clamp<std::int64_t>(b, 0, 63)};
  return static_cast<double>(results.at(node.index));
}

double recoded(Kind kind, const Step& step, double value) {
  if (kind == Kind::encode) {
    return static_cast<double>(encode_any(step.format, round_to(step.format, value)));
  }
  const auto bits = static_cast<std::uint64_t>(std::abs(value) < 0x1p63 ? std::llround(value) : 0);
  return kind == Kind::wrap ? static_cast<double>(wrap_integer(step.dtype, bits))
                            : decode_any(step.format, bits & (2 * step.format.sign_bit() - 1));
}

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
          [&step](Real x, Real y) {
            return Real(bits_combined(step.node, static_cast<double>(x), static_cast<double>(y)));
          },
          a, b);
    case Kind::wrap:
    case Kind::encode:
    case Kind::decode:
      return elementwise(
          [&](Real v) { return Real(recoded(step.node.kind, step.step, static_cast<double>(v))); },
          a);
    case Kind::accept:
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
