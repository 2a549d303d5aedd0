#include "oracles/traced/run/pointwise.hpp"

#include "oracles/ops/logistic.hpp"
#include "oracles/traced/run/intervals.hpp"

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

template <class Real>
Tile<Real> values_of(const Node& node, const Step& step, const Precision& precision,
                     std::span<const SharedBlock<Real>> operands) {
  const Tile<Real>& a = operands.front()->value;
  const Tile<Real>& b = operands[operands.size() > 1 ? 1 : 0]->value;
  const Tile<Real>& c = operands.back()->value;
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
    default:
      return with_rounding(format_of(step.dtype.value_or(Dtype::f64)), [&](auto rounded) {
        return elementwise([=](Real v) { return Real(rounded(static_cast<double>(v))); }, a);
      });
  }
}

template <class Bound>
Tile<Bound> larger_terms(const Tile<Bound>& a, const Tile<Bound>& b) {
  if (a.size() < b.size()) {
    return larger_terms(b, a);
  }
  return b.size() == 1 ? elementwise([least = b[0]](Bound n) { return at_least(n, least); }, a)
                       : elementwise([](Bound n, Bound m) { return at_least(n, m); }, a, b);
}

template <class Real>
void find_possible_values(Block<Real>& block, const Node& node, const Step& step,
                          const Precision& precision, std::span<const SharedBlock<Real>> operands) {
  using Bound = BoundOf<Real>;
  const double half = precision.compute.largest / 2;
  const auto is_large = [half, likely = precision.likely](Bound e) { return !(likely * e < half); };
  if (block.reach < half && !any_of(block.error, is_large)) {
    return;
  }
  std::array<ValueSet<Bound>, most_factors> sets;
  for (int i = 0; i < block.value.size(); ++i) {
    const auto has_set = [i](const SharedBlock<Real>& one) { return one->has_set_at(i); };
    set_possible(block, i, precision, std::ranges::any_of(operands, has_set), [&] {
      for (std::size_t k = 0; k < operands.size(); ++k) {
        sets.at(k) = possible_at(*operands[k], i, precision);
      }
      return possible_results<Bound>(node, step, precision, std::span(sets).first(operands.size()),
                                     operands.front()->error[i] < infinity);
    });
  }
}

}  // namespace

template <class Real>
Block<Real> pointwise_block(const Node& node, const Step& step, const Precision& precision,
                            std::span<const SharedBlock<Real>> operands) {
  using Bound = BoundOf<Real>;
  Block<Real> block{values_of(node, step, precision, operands)};
  block.reach = reach_of(block.value);
  const int count = block.value.size();
  for (const SharedBlock<Real>& operand : operands) {
    block.terms = larger_terms(block.terms, operand->terms);
  }
  if (node.is_whole) {
    block.error = Tile<Bound>(count, 0);
    return block;
  }
  std::array<Tile<Bound>, most_factors + 1> copies;
  const auto estimate = [&](const Block<Real>& one, std::size_t place) -> Estimate<Bound> {
    if constexpr (std::is_same_v<Real, Bound>) {
      return {one.value.data(), one.error.data(), one.reach};
    } else {
      copies.at(place) = converted<Bound>(copy_of(one.value));
      return {copies.at(place).data(), one.error.data(), one.reach};
    }
  };
  std::array<Estimate<Bound>, most_factors> estimates;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    estimates.at(i) = estimate(*operands[i], i);
  }
  block.error = errors_of<Bound>(node, step, precision, std::span(estimates).first(operands.size()),
                                 estimate(block, most_factors), block.terms, count);
  find_possible_values(block, node, step, precision, operands);
  return block;
}

template Block<double> pointwise_block(const Node&, const Step&, const Precision&,
                                       std::span<const SharedBlock<double>>);
template Block<Extended> pointwise_block(const Node&, const Step&, const Precision&,
                                         std::span<const SharedBlock<Extended>>);
template Block<Multi> pointwise_block(const Node&, const Step&, const Precision&,
                                      std::span<const SharedBlock<Multi>>);

}  // namespace ulpfuzz::traced
