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

/// For one element of an output of floats that does not follow a kernel's choices.
void screen_element(const Schedule& schedule, const Problem& problem, int output,
                    std::int64_t index, Sink<double>& sink);

/// Whether an error of 0 is a claim that any sound kernel gives the result exactly.
bool can_be_exact(const Graph& graph, int node);

/// A kernel may take several products in another order than the op does. A value on its way may
/// then be subnormal where none of the op's is, and a factor of an ordinary size may follow.
template <class Real>
Real underflow_in_another_order(const Graph& graph, const FloatFormat& compute) {
  constexpr double largest_ordinary_factor = 0x1p20;
  const auto multiplies = [](const Node& node) {
    return node.kind == Kind::product || node.kind == Kind::contract;
  };
  const auto first = std::ranges::find_if(graph.nodes, multiplies);
  const bool has_several =
      first != graph.nodes.end() && std::any_of(first + 1, graph.nodes.end(), multiplies);
  return has_several
             ? Real(compute.smallest_normal()) * compute.roundoff() * largest_ordinary_factor
             : 0;
}

/// For an output of integers or truth values.
void screen_integers(const Schedule& schedule, const Problem& problem,
                     const Recipient<std::int64_t>& recipient);

/// The exact values of some elements of an output, without their errors.
std::vector<Expected<Multi>> exact_elements(const Schedule& schedule, const Problem& problem,
                                            int output, std::span<const std::int64_t> indices);

}  // namespace ulpfuzz::traced
