// The error of an arithmetic step where a value is not finite, or may overflow in a kernel.
#pragma once

#include <cmath>

#include "oracles/traced/run/bounds.hpp"

namespace ulpfuzz::traced {

/// The error of a value of which nothing can be said.
template <class Bound>
constexpr Bound unknown = infinity;

template <class Bound>
bool is_known(Bound error) {
  return error < unknown<Bound>;
}

template <class Bound>
class Edges {
 public:
  /// `errors` are those of the first-order rules.
  Edges(const Node& node, const Precision& precision, std::span<const Estimate<Bound>> operands,
        const Estimate<Bound>& result, Tile<Bound>& errors, Bound likely)
      : node_(node),
        precision_(precision),
        operands_(operands),
        result_(result),
        errors_(errors),
        likely_(likely) {}

  void mend() {
    if (!is_near_the_edge()) {
      return;
    }
    const Tile<Bound> plain = plain_infinities();
    for (int i = 0; i < errors_.size(); ++i) {
      errors_[i] = plain[i] < 0 ? at_the_edge(i) : plain[i];
    }
  }

 private:
  [[nodiscard]] bool is_near_the_edge() const {
    double products = 1;
    double most = result_.reach;
    for (const Estimate<Bound>& operand : operands_) {
      products *= std::max(operand.reach, 1.0);
      most = std::max(most, operand.reach);
    }
    return !((operands_.size() > 2 ? products : 0) + most < precision_.compute.largest / 2);
  }

  /// Finite, but perhaps infinite in a kernel.
  [[nodiscard]] bool overflows(Bound value, Bound error) const {
    return is_finite(value) && magnitude(value) + likely_ * error > precision_.compute.largest;
  }

  /// Whether the result is as good if an operand that `overflows` is infinite instead.
  [[nodiscard]] bool survives(int operand, int i) const {
    const Bound a = operands_[operand].value[i];
    const Bound v = result_.value[i];
    const bool passes_it_on = std::isinf(v) || overflows(v, errors_[i]);
    if (node_.kind == Kind::add) {
      return passes_it_on && ((operand == 1 ? node_.number * a : a) < 0) == (v < 0);
    }
    if (node_.kind != Kind::function) {
      return passes_it_on && node_.kind == Kind::product;
    }
    return node_.function <= Unary::abs || node_.function >= Unary::tanh ||
           node_.function == Unary::exp || node_.function == Unary::expm1;
  }

  /// What `at_the_edge` gives where infinities, as of a mask, only pass through a sum or a
  /// function; and -1 elsewhere.
  [[nodiscard]] Tile<Bound> plain_infinities() const {
    Tile<Bound> plain(errors_.size(), -1);
    if (node_.kind > Kind::add) {
      return plain;
    }
    each<Bound>(plain.size(), [out = plain.data(), own = errors_.data(), v = result_.value,
                               a = operands_.front(), b = operands_.back(),
                               limit = Bound(precision_.compute.largest / 4)](int i) {
      const auto size = [](Bound x) { return magnitude(x) == infinity ? 0 : magnitude(x); };
      const bool has_infinity = !is_finite(magnitude(a.value[i]) + magnitude(b.value[i]));
      const Bound sizes =
          size(a.value[i]) + size(b.value[i]) + size(v[i]) + a.error[i] + b.error[i];
      const Bound passed = is_finite(v[i]) ? own[i] : -1;
      out[i] = sizes < limit ? (has_infinity ? size(v[i]) : passed) : -1;
    });
    return plain;
  }

  [[nodiscard]] Bound at_the_edge(int i) const {
    const Bound v = result_.value[i];
    const Bound pole = node_.kind == Kind::function && node_.function == Unary::log1p ? -1 : 0;
    const bool has_pole =
        node_.kind != Kind::add && (node_.kind != Kind::function || node_.function > Unary::abs);
    const int count = static_cast<int>(operands_.size());
    bool is_lost = false;
    bool has_infinity = false;
    Bound large = 1;  // The extremes of what some of the finite factors multiply to.
    Bound small = 1;
    for (int k = 0; k < count; ++k) {
      const Bound a = operands_[k].value[i];
      const Bound e = operands_[k].error[i];
      if (is_nan(a) && is_nan(v) && is_known(e)) {
        return 0;
      }
      is_lost = is_lost || !is_known(e) || (overflows(a, e) && !survives(k, i)) ||
                (!is_finite(v) && has_pole && 2 * likely_ * e > magnitude(a - pole));
      has_infinity = has_infinity || std::isinf(a);
      (magnitude(a) > 1 ? large : small) *= is_finite(a) ? magnitude(a) : 1;
    }
    if (count > 2) {
      const bool may_overflow = large * (1 + likely_) > precision_.compute.largest;
      const bool must_overflow = overflows(v, 0) || std::isinf(v);
      is_lost = is_lost || (may_overflow && !must_overflow) ||
                (small < precision_.tiny && (has_infinity || may_overflow));
    }
    // inf - inf and 0 * inf have no value, and sound kernels guard them in many ways.
    if (is_lost || (is_nan(v) && has_infinity)) {
      return unknown<Bound>;
    }
    if (!is_finite(v)) {
      return 0;
    }
    return has_infinity ? magnitude(v) : errors_[i];
  }

  const Node& node_;
  const Precision& precision_;
  std::span<const Estimate<Bound>> operands_;
  Estimate<Bound> result_;
  Tile<Bound>& errors_;
  Bound likely_;
};

}  // namespace ulpfuzz::traced
