// The error of an arithmetic step where a value is not finite, or may overflow in a kernel.
#pragma once

#include <bit>
#include <cmath>

#include "oracles/graph/run/pointwise.hpp"

namespace ulpfuzz::traced {

template <class Real>
class Edges {
 public:
  /// `result` has the errors of the first-order rules. `allowed` is of each operand.
  Edges(const Pointwise<Real>& step, std::span<const Tile<Real>> allowed, Block<Real>& result)
      : step_(step),
        node_(step.node),
        precision_(step.precision),
        allowed_(allowed),
        result_(result) {}

  /// Returns whether it had to look at the elements.
  bool mend() {
    if (!is_near_the_edge()) {
      return false;
    }
    const Tile<Real> own = allowed_errors(result_);
    for (int i = 0; i < result_.size(); ++i) {
      if (const std::optional<Real> error = error_at_the_edge(i, own[i])) {
        for (Tile<Real>& errors : result_.errors) {
          errors[i] = 0;
        }
        result_.errors[worst_case][i] = *error;
        result_.errors[variance][i] = *error * *error;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_near_the_edge() const {
    double products = 1;
    double most = result_.reach;
    for (const SharedBlock<Real>& operand : step_.operands) {
      products *= std::max(operand->reach, 1.0);
      most = std::max(most, operand->reach);
    }
    return std::popcount(node_.divisors) > 1 ||
           !((step_.operands.size() > 2 ? products : 0) + most < precision_.compute.largest / 2);
  }

  /// Finite, but perhaps infinite in a kernel.
  [[nodiscard]] bool overflows(Real value, Real allowed) const {
    return is_finite(value) && magnitude(value) + allowed > precision_.compute.largest;
  }

  /// Whether the result is as good if an operand that `overflows` is infinite instead.
  [[nodiscard]] bool survives(int operand, int i, Real allowed) const {
    const Real a = step_.value(operand)[i];
    const Real v = result_.value[i];
    const bool passes_it_on = std::isinf(v) || overflows(v, allowed);
    if (node_.kind == Kind::add) {
      return passes_it_on && ((operand == 1 ? node_.number * a : a) < 0) == (v < 0);
    }
    if (node_.kind != Kind::function) {
      return passes_it_on && node_.kind == Kind::product;
    }
    return is_exact(node_.function) || node_.function >= Unary::tanh ||
           (node_.function >= Unary::exp && node_.function <= Unary::exp2);
  }

  /// Whether a kernel that multiplies the divisors together first leaves the normal range.
  [[nodiscard]] bool loses_its_divisor(int i) const {
    Real large = 1;  // Of the reciprocals.
    Real small = 1;
    for (int k = 0; k < std::ssize(step_.operands); ++k) {
      const Real a = magnitude(step_.value(k)[i]);
      (a > 1 ? large : small) *= (node_.divisors >> k & 1U) != 0 && a > 0 && is_finite(a) ? a : 1;
    }
    return std::popcount(node_.divisors) > 1 &&
           (small * precision_.compute.largest < 1 || large * precision_.tiny > 1);
  }

  /// None where the first-order error stands.
  [[nodiscard]] std::optional<Real> error_at_the_edge(int i, Real allowed) const {
    const Real v = result_.value[i];
    const bool is_function = node_.kind == Kind::function;
    if (is_function && node_.function == Unary::unknown) {
      return std::nullopt;
    }
    const Real pole = is_function && node_.function == Unary::log1p ? -1 : 0;
    const bool has_pole = node_.kind != Kind::add && !(is_function && is_exact(node_.function));
    const int count = static_cast<int>(step_.operands.size());
    bool is_lost = loses_its_divisor(i);
    bool has_infinity = false;
    Real large = 1;  // The extremes of what some of the finite factors multiply to.
    Real small = 1;
    for (int k = 0; k < count; ++k) {
      const Real a = step_.value(k)[i];
      const Real d = allowed_[k][i];
      if (is_nan(a) && is_nan(v) && d < infinity) {
        return 0;
      }
      is_lost = is_lost || !(d < infinity) || (overflows(a, d) && !survives(k, i, allowed)) ||
                (!is_finite(v) && has_pole && 2 * d > magnitude(a - pole));
      has_infinity = has_infinity || std::isinf(a);
      (magnitude(a) > 1 ? large : small) *= is_finite(a) ? magnitude(a) : 1;
    }
    if (count > 2) {
      const bool may_overflow = large > overflow_limit(precision_.compute);
      const bool must_overflow = overflows(v, 0) || std::isinf(v);
      is_lost = is_lost || (may_overflow && !must_overflow) ||
                (small < precision_.tiny && (has_infinity || may_overflow));
    }
    // inf - inf and 0 * inf have no value, and sound kernels guard them in many ways.
    if (is_lost || (is_nan(v) && has_infinity)) {
      return infinity;
    }
    if (!is_finite(v)) {
      return 0;
    }
    return has_infinity ? std::optional<Real>(precision_.function * magnitude(v)) : std::nullopt;
  }

  const Pointwise<Real>& step_;
  const Node& node_;
  const Precision& precision_;
  std::span<const Tile<Real>> allowed_;
  Block<Real>& result_;
};

}  // namespace ulpfuzz::traced
