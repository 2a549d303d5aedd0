// The maximum of a line, with where it lies.
#pragma once

#include "kernels/lines/folds.cuh"

namespace ulpfuzz::kernels {

/// A NaN beats every number, and the first of equals wins.
template <LineKind line_kind>
struct Leader {
  using Monoid = Leader;
  static constexpr LineKind kind = line_kind;
  struct State {
    double value;
    std::int64_t position;
  };

  static __device__ State identity() {
    return {Max<double>::identity(), std::numeric_limits<std::int64_t>::max()};
  }

  static __device__ State combine(const State& a, const State& b) {
    const bool a_is_nan = std::isnan(a.value);
    const bool tied = a.value == b.value || (a_is_nan && std::isnan(b.value));
    return (tied ? a.position < b.position : a_is_nan || a.value > b.value) ? a : b;
  }
};

struct ArgMax : Leader<LineKind::reduction>, AxisLines<2> {
  Floats x;
  std::int64_t* out;

  explicit ArgMax(const Call& call)
      : AxisLines(call, {{{call.input()}, {call.output(), true}}}),
        x(call.input()),
        out(call.output().data<std::int64_t>()) {}

  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    state = combine(state, {x[offset(line, position, 0)], position});
  }

  __device__ void finish(const State& state, const Line& line) const {
    out[line.at[1]] = state.position;
  }
};

}  // namespace ulpfuzz::kernels
