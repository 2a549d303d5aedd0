// Softmax as an op along an axis.
#pragma once

#include "kernels/lines/lines.cuh"

namespace ulpfuzz::kernels {

template <class C>
struct Softmax : LogSumExp<C> {
  static constexpr LineKind kind = LineKind::normalisation;

  static __device__ C result(const typename LogSumExp<C>::State& line, C x) {
    return std::exp(x - line.base) / line.sum.high;
  }
};

}  // namespace ulpfuzz::kernels
