// The error rules of the pointwise nodes that jump. Such a step is exact unless its argument lies
// within its allowed error of a jump. See docs/derived-budgets.md.
#include <bit>

#include "oracles/graph/run/pointwise.hpp"

namespace ulpfuzz::traced {
namespace {

template <class Real>
class Jumps {
 public:
  Jumps(const Pointwise<Real>& step, const Tile<Real>& results, const Tile<Real>& da,
        const Tile<Real>& db)
      : node_(step.node),
        step_(step.step),
        v_(results),
        a_(step.value(0)),
        b_(step.value(1)),
        da_(da),
        db_(db) {}

  [[nodiscard]] Sensitivity<Real> take() const {
    switch (node_.kind) {
      case Kind::function:
        return {zeros(), of_whole(), {zeros()}};
      case Kind::round:
        return {zeros(), of_rounding(), {zeros()}};
      case Kind::bits:
        return {of_bits(), {}, {zeros(), zeros()}};
      case Kind::wrap:
        return {of_wrap()};
      case Kind::encode:
        return {zeros(), of_encoding(), {zeros()}};
      case Kind::decode:
        return {elementwise([](Real d) { return d < 1 ? 0 : lost; }, da_), {}, {zeros()}};
      default:
        return {zeros(), of_comparison(), {zeros(), zeros()}};
    }
  }

 private:
  static constexpr Real lost = infinity;

  [[nodiscard]] Tile<Real> zeros() const { return {v_.size(), 0}; }

  [[nodiscard]] Tile<Real> of_whole() const {
    const auto jump = [function = node_.function](Real v, Real a, Real d) {
      const Real x = function == Unary::logb ? magnitude(a) : a;
      const Real low =
          whole_value<Real>(function, function == Unary::logb ? at_least<Real>(x - d, 0) : x - d);
      return is_finite(v) ? at_least(whole_value<Real>(function, x + d) - v, v - low) : 0;
    };
    return elementwise(jump, v_, a_, da_);
  }

  [[nodiscard]] Tile<Real> of_comparison() const {
    const auto jump = [](Real a, Real da, Real b, Real db) {
      return Real(da + db > 0 && da + db >= magnitude(a - b) ? 1 : 0);
    };
    return elementwise(jump, a_, da_, b_, db_);
  }

  /// A kernel rounds its own value, which may lie across a tie from the exact one.
  [[nodiscard]] Tile<Real> of_rounding() const {
    // Conversions to fp8 differ in what they overflow to.
    const Real largest = step_.format.width == 8 ? step_.format.largest : infinity;
    return with_rounding(step_.format, [&](auto rounded) {
      const auto jump = [=](Real v, Real a, Real d) {
        const Real low = rounded(static_cast<double>(a - d));
        const Real high = rounded(static_cast<double>(a + d));
        const Real size = low == high || is_nan(v) ? 0 : at_least(high - v, v - low);
        return magnitude(v) > largest ? lost : size;
      };
      return elementwise(jump, v_, a_, da_);
    });
  }

  /// A NaN has any payload. Between two signs, the bits are far apart.
  [[nodiscard]] Tile<Real> of_encoding() const {
    const auto jump = [this](Real v, Real a, Real d) {
      const auto bits = [&](Real x) {
        return Real(recoded(Kind::encode, step_, static_cast<double>(x)));
      };
      if (is_nan(a) && step_.format.fraction_bits > 0) {
        return lost;
      }
      return d == 0 ? 0 : at_least(magnitude(bits(a + d) - v), magnitude(bits(a - d) - v));
    };
    return elementwise(jump, v_, a_, da_);
  }

  /// The error passes through, unless it reaches across an end of the dtype's range.
  [[nodiscard]] Tile<Real> of_wrap() const {
    const auto doubt = [this](Real v, Real a, Real d) {
      const auto wrapped = [&](Real x) {
        return Real(recoded(Kind::wrap, step_, static_cast<double>(x)));
      };
      const Real reach = std::floor(d);
      const bool stays =
          !node_.wraps || (wrapped(a + reach) == v + reach && wrapped(a - reach) == v - reach);
      return stays && (node_.wraps || v == a) && magnitude(a) < Real(0x1p53) ? 0 : lost;
    };
    return elementwise(doubt, v_, a_, da_);
  }

  /// The bits in doubt may be shifted out or masked off. A double has to hold the operands.
  [[nodiscard]] Tile<Real> of_bits() const {
    const auto doubt = [operation = static_cast<BitOperation>(node_.index)](Real a, Real da, Real b,
                                                                            Real db) {
      if (!(magnitude(a) + magnitude(b) + da + db < Real(0x1p53)) ||
          (operation == BitOperation::whole_quotient && b == 0)) {
        return lost;
      }
      const auto doubtful = [](Real x, Real d) {
        const auto differing = static_cast<std::uint64_t>(std::llround(std::ceil(x - d)) ^
                                                          std::llround(std::floor(x + d)));
        return d < 1 || differing == 0 ? 0 : ~0ULL >> std::countl_zero(differing);
      };
      const std::uint64_t of_a = doubtful(a, da);
      const std::uint64_t of_b = doubtful(b, db);
      std::uint64_t left = of_a | of_b;
      if (of_b == 0 && operation == BitOperation::bitwise_and) {
        left &= static_cast<std::uint64_t>(std::llround(b));
      } else if (of_b == 0 && operation == BitOperation::right_shift) {
        left >>= std::clamp(std::llround(b), 0LL, 63LL);
      }
      return left == 0 ? Real(0) : lost;
    };
    return elementwise(doubt, a_, da_, b_, db_);
  }

  const Node& node_;
  const Step& step_;
  const Tile<Real>& v_;  ///< The results.
  const Tile<Real>& a_;  ///< The first two operands,
  const Tile<Real>& b_;
  const Tile<Real>& da_;  ///< and their allowed errors.
  const Tile<Real>& db_;
};

}  // namespace

template <class Real>
Sensitivity<Real> sensitivity_of_jump(const Pointwise<Real>& step, const Tile<Real>& results,
                                      const Tile<Real>& da, const Tile<Real>& db) {
  return Jumps<Real>(step, results, da, db).take();
}

template Sensitivity<double> sensitivity_of_jump(const Pointwise<double>&, const Tile<double>&,
                                                 const Tile<double>&, const Tile<double>&);
template Sensitivity<Extended> sensitivity_of_jump(const Pointwise<Extended>&,
                                                   const Tile<Extended>&, const Tile<Extended>&,
                                                   const Tile<Extended>&);

}  // namespace ulpfuzz::traced
