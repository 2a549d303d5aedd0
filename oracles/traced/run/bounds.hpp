// Carries a first-order error bound through a pointwise step. docs/formulas.md gives the rules.
#pragma once

#include <span>

#include "oracles/judge/rule.hpp"
#include "oracles/traced/run/block.hpp"
#include "oracles/traced/run/schedule.hpp"

namespace ulpfuzz::traced {

/// What multiplies the error of an output. The default slack pays for 16 roundings.
inline double scale_factor(const Node& output) { return std::max(output.roundings / 16.0, 1.0); }

/// What a kernel computes in, and how far off its budget lets it be.
struct Precision {
  /// `most_terms` and `factor` are those of the output: see `scale_factor`.
  Precision(const Rule& own, double most_terms, double factor)
      : rule(own),
        compute(own.compute()),
        tiny(compute.smallest_normal()),
        likely(16 * compute.roundoff()),
        least(allowed(1)),
        widest(factor * own.noise(1.0, 1.0, 0.0, std::max(own.units(most_terms), 1.0))) {}

  /// The error that is allowed for each unit of `Block::error`.
  [[nodiscard]] double allowed(double terms) const {
    return std::max(rule.units(terms), 0.5) * compute.roundoff();
  }

  /// As `likely`, but a jump at a rounding is no worst case: it comes in full.
  [[nodiscard]] double likely_at(const Node& node, const Step& step) const {
    return node.follows_rounding ? std::max(likely, allowed(step.most_terms)) : likely;
  }

  Rule rule;
  FloatFormat compute;
  double tiny;
  double likely;  ///< The error that tells whether a first-order bound holds, for each unit.
  double least;   ///< A jump over this is an error that any number of terms allows.
  double widest;  ///< The most that the budget allows for each unit, at the output.
};

/// An operand or a result, with its values in the type of its errors.
template <class Bound>
struct Estimate {
  const Bound* value = nullptr;
  const Bound* error = nullptr;
  double reach = 0;
};

/// The errors of `count` results of any pointwise kind. `terms` has one for all, or one for each.
template <class Bound>
Tile<Bound> errors_of(const Node& node, const Step& step, const Precision& precision,
                      std::span<const Estimate<Bound>> operands, const Estimate<Bound>& result,
                      const Tile<Bound>& terms, int count);

/// Calls `visit` with a function that rounds a double as a cast does, but to infinity in any
/// format.
template <class Visit>
auto with_rounding(FloatFormat format, Visit visit) {
  format.has_infinity = true;
  return format.width == 64
             ? visit([](double value) { return value; })
             : visit([format](double value) { return narrow::round_to(format, value); });
}

}  // namespace ulpfuzz::traced
