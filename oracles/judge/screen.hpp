// The first tier: every output element against a fast evaluation of its formula.
#pragma once

#include "oracles/judge.hpp"
#include "oracles/judge/tally.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

Tally screen(const Op& op, const Problem& problem, const Standard& standard, Outputs& outputs);

// The host's part in judging an output that a device has screened.

Tally screen_output(const Op& op, const Problem& problem, const Standard& standard,
                    Outputs& outputs, int output);

struct Rechecked {
  Tally tally;
  Truth<double> truth;  ///< Of a floating-point output.
  double got = 0;
};

Rechecked screen_element(const Op& op, const Problem& problem, const Standard& standard,
                         Outputs& outputs, int output, std::int64_t index, int thread);

Tally screen_given(const Case& test, const Standard& standard, Outputs& outputs, int output,
                   std::int64_t index, const Expected<double>& expected);

/// Element `i` of a tile, in the type `To`, with the scale's floor and every default filled in.
template <class To, class Real>
Truth<To> truth_at(const Expected<Real>& expected, int i, const FloatFormat& compute) {
  const auto or_else = [i](const Tile<Real>& tile, To fallback) {
    return tile.empty() ? fallback : static_cast<To>(tile[i]);
  };
  Truth<To> truth{.exact = static_cast<To>(expected.exact[i])};
  const bool rounded_once =
      expected.scale.empty() || (expected.exact_at_zero_scale && expected.scale[i] == 0);
  truth.scale =
      rounded_once ? 0 : at_least<To>(or_else(expected.scale, 0), compute.smallest_normal());
  truth.narrow_scale = or_else(expected.narrow_scale, truth.scale);
  truth.carried = or_else(expected.carried, 1);
  truth.alternative = or_else(expected.alternative, truth.exact);
  truth.terms = static_cast<double>(expected.terms.size() == 1 ? static_cast<To>(expected.terms[0])
                                                               : or_else(expected.terms, 1));
  return truth;
}

}  // namespace ulpfuzz
