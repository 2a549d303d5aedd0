// Hands the outputs of a graph to the judge's sinks.
#pragma once

#include "oracles/formula.hpp"
#include "oracles/graph/run/schedule.hpp"

namespace ulpfuzz::traced {

template <class Real>
struct Recipient {
  int output = 0;
  WithSink<Real> with_sink;
};

/// For floating-point outputs that have the same compute type. `Real` is double or Extended.
template <class Real>
void screen_outputs(const Schedule& schedule, const Problem& problem,
                    std::span<const Recipient<Real>> recipients);

/// For an output of integers or truth values.
void screen_integers(const Schedule& schedule, const Problem& problem,
                     const Recipient<std::int64_t>& recipient);

/// The exact values of some elements of an output, without their errors.
std::vector<Expected<Multi>> exact_elements(const Schedule& schedule, const Problem& problem,
                                            int output, std::span<const std::int64_t> indices);

}  // namespace ulpfuzz::traced
