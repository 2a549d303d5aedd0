// The budget rule for one floating-point element. docs/numerics.md states it in words.
#pragma once

#include <algorithm>
#include <cmath>

#include <ulpfuzz/budget.hpp>
#include <ulpfuzz/float_format.hpp>

#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// What an oracle says of one element. `Real` is double or long double.
template <class Real>
struct Truth {
  Real exact = 0;
  Real residue = 0;  ///< What `exact` lacks of a more precise value.
  Real scale = 0;    ///< With its floor. 0 asks for the correctly rounded result.
  Real carried = 1;
  Real alternative = 0;
  double terms = 1;
  Real narrow_scale = 0;
};

/// How to treat a truth that is not quite exact.
enum class Reading {
  literal,
  harsh,    ///< Whatever passes this way is right.
  lenient,  ///< Whatever fails this way is wrong.
};

struct Assessment {
  bool right = true;
  bool wrong_class = false;  ///< A NaN or an infinity is missing, or should not be there.
  Errors errors;             ///< All 0 where there is no distance to measure.
  double allowed = 0;
};

class Rule {
 public:
  /// A screen's exact value may lie in the binade above the true one: tanh(20) rounds to 1.
  static constexpr double binade_doubt = 0x1p-40;
  static constexpr double most_units = 0x1p18;

  Rule(const Budget& budget, Dtype output);

  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] const FloatFormat& output() const { return output_; }
  [[nodiscard]] const FloatFormat& compute() const { return compute_; }

  /// Whether the budget has neither caps nor steps.
  [[nodiscard]] bool is_plain() const {
    return budget_.steps <= 0 &&
           std::isinf(std::min({budget_.max_ulp, budget_.max_rel, budget_.max_abs}));
  }

  /// min(slack + growth(n), 2^18)
  [[nodiscard]] double units(double terms) const;

  /// The output's spacing at a magnitude, within that of its subnormals and its top binade.
  template <class Real>
  [[nodiscard]] Real spacing(Real size) const {
    Real binade = binade_of(static_cast<double>(size));
    if constexpr (!std::is_same_v<Real, double>) {
      binade = binade > size ? binade / 2 : binade;
    }
    binade = binade < output_.smallest_normal() ? output_.smallest_normal() : binade;
    binade = binade > top_binade_ ? top_binade_ : binade;
    return binade * output_.epsilon();
  }

  /// The budget's second and third terms.
  template <class Real>
  [[nodiscard]] Real noise(Real scale, Real narrow_scale, Real carried, Real units) const {
    const Real narrow = step_error_ * (narrow_scale + narrow_tiny_ * carried);
    return units * compute_.roundoff() * scale + (step_error_ > 0 && scale > 0 ? narrow : 0);
  }

  /// What relative errors are relative to. Without the floor, every underflow would count as 1.
  template <class Real>
  [[nodiscard]] Real relative_base(Real size) const {
    return size < output_.smallest_normal() ? output_.smallest_normal() : size;
  }

  template <class Real>
  [[nodiscard]] Real capped(Real allowed, Real ulp, Real size) const {
    const auto smaller = [](Real a, Real b) { return b < a ? b : a; };
    allowed = smaller(allowed, budget_.max_ulp * ulp);
    allowed = smaller(allowed, budget_.max_rel * relative_base(size));
    return smaller(allowed, budget_.max_abs);
  }

  /// The value that would follow the largest finite one. An overflow counts as this.
  template <class Real>
  [[nodiscard]] Real beyond() const {
    return Real(output_.largest) + Real(top_binade_) * output_.epsilon();
  }

  template <class Real>
  [[nodiscard]] Assessment assess(double got, const Truth<Real>& truth, Reading reading) const;

 private:
  template <class Real>
  [[nodiscard]] bool is_overflow(double got, Real exact) const;
  template <class Real>
  [[nodiscard]] Assessment measure(double got, const Truth<Real>& truth, Reading reading) const;

  Budget budget_;
  FloatFormat output_;
  FloatFormat compute_;
  double top_binade_;
  double step_error_ = 0;
  double narrow_tiny_ = 0;
};

/// Integers must match exactly.
Assessment assess_integer(std::int64_t got, std::int64_t exact);

}  // namespace ulpfuzz
