// What the tuned scans ask of an op.
#pragma once

#include <concepts>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels::scan {

/// A state as it passes between threads. It may be rounded to fit.
using Packed = unsigned long long;

/// A monoid in which the order of the terms matters only for rounding.
template <class Op>
concept ScanOp = requires(typename Op::State state, float term, Packed packed) {
  { Op::identity() } -> std::same_as<decltype(state)>;
  { Op::lift(term) } -> std::same_as<decltype(state)>;
  { Op::combine(state, state) } -> std::same_as<decltype(state)>;
  { Op::result(state) } -> std::same_as<float>;
  { Op::pack(state) } -> std::same_as<Packed>;
  { Op::unpack(packed) } -> std::same_as<decltype(state)>;
};

template <class Op, class T>
__device__ typename Op::State followed_by(const typename Op::State& state, T term) {
  return Op::combine(state, Op::lift(static_cast<float>(term)));
}

}  // namespace ulpfuzz::kernels::scan
