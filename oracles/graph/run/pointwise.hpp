// The pointwise nodes. Each kind has a rule for its values in values.cpp, for its first-order error
// in sensitivity.cpp, and for elements that are lost in intervals.cpp.
#pragma once

#include <span>

#include "oracles/graph/run/precision.hpp"
#include "oracles/graph/run/schedule.hpp"
#include "oracles/graph/run/whole.hpp"

namespace ulpfuzz::traced {

/// A pointwise node over one region. Its operands have been broadcast to that region.
template <class Real>
struct Pointwise {
  const Node& node;
  const Step& step;
  const Precision& precision;
  std::span<const SharedBlock<Real>> operands;

  [[nodiscard]] const Tile<Real>& value(std::size_t operand) const {
    return operands[std::min(operand, operands.size() - 1)]->value;
  }
  [[nodiscard]] bool is_exact(std::size_t operand) const {
    return operands[operand]->errors.empty();
  }
};

/// How the error of each result follows from its operands' errors.
template <class Real>
struct Sensitivity {
  /// The step's own rounding. It is infinite where no first-order bound holds.
  Tile<Real> rounding;
  Tile<Real> jump = {};  ///< As in `add_roundings`.
  /// For each operand that is not exact: the derivative, or one that is larger in size. An empty
  /// tile stands for 1.
  std::array<Tile<Real>, most_factors> slopes = {};
};

double bits_combined(const Node& node, double first, double second);
/// The result of a `wrap`, an `encode` or a `decode`.
double recoded(Kind kind, const Step& step, double value);

template <class Real>
Tile<Real> values_of(const Pointwise<Real>& step);

/// `allowed` has the allowed errors of each operand.
template <class Real>
Sensitivity<Real> sensitivity_of(const Pointwise<Real>& step, const Block<Real>& result,
                                 std::span<const Tile<Real>> allowed);

/// The same for a step that jumps, in jumps.cpp. `da` and `db` are of its first two operands.
template <class Real>
Sensitivity<Real> sensitivity_of_jump(const Pointwise<Real>& step, const Tile<Real>& results,
                                      const Tile<Real>& da, const Tile<Real>& db);

template <class Real>
Block<Real> pointwise_block(const Pointwise<Real>& step);

}  // namespace ulpfuzz::traced
