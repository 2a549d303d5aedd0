// How large a sound kernel's roundings are, given its budget and what it computes in.
#pragma once

#include "oracles/evaluate/reader.hpp"
#include "oracles/graph/run/block.hpp"
#include "oracles/judge/rule.hpp"

namespace ulpfuzz::traced {

struct Precision {
  /// `own` is the rule of an output. `most_terms` is that of the longest sum on the way to it.
  Precision(const Rule& own, bool is_f32, double most_terms, bool simulates)
      : rule(own),
        compute(is_f32 ? format_of(Dtype::f32) : own.compute()),
        forms(first_simulation + (simulates ? simulations : 0)),
        tiny(compute.smallest_normal()),
        narrow(own.noise(1.0, 1.0, 0.0, 0.0) / margin),
        arithmetic(std::max(own.budget().slack, least_units) / 4 * compute.roundoff() + narrow),
        function(2 * arithmetic - narrow),
        underflow((function - narrow + (own.budget().flush_subnormals ? 1 : 0)) * tiny +
                  own.noise(1.0, 0.0, 1.0, 0.0) / margin),
        widest(std::max(margin * of_sum(most_terms), margin * function)) {}

  /// The units of the budget for so many terms.
  [[nodiscard]] double units(double terms) const {
    return std::max(rule.units(terms), least_units);
  }

  /// The rounding of a sum, as a share of its terms' magnitudes. With the margin, a sum alone gets
  /// the budget of the built-in one.
  [[nodiscard]] double of_sum(double terms) const {
    return units(terms) * compute.roundoff() / margin + narrow;
  }

  /// A budget of no units at all would leave nothing to measure errors in.
  static constexpr double least_units = 0.5;

  Rule rule;
  FloatFormat compute;
  int forms;  ///< Of error, in a block that is not exact.
  double tiny;
  double narrow;      ///< What the budget's `steps` add to each rounding, as a share of the value.
  double arithmetic;  ///< The rounding of an addition, a product or a division, likewise.
  double function;    ///< That of a maths function. The usual libraries are up to 2 ULP off.
  double underflow;   ///< What a step may lose at any size.
  double widest;      ///< The most that any one step is allowed, as a share of the value.
};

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
