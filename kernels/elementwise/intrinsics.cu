// Elementwise ops through CUDA's fast intrinsics, to show beside `*/vector` what the speed costs.
// The budgets follow from the CUDA Programming Guide's bounds, in the units of functions.cuh.
//
// There is no log/fast. Between 0.5 and 2, __logf has only an absolute bound, 2^-21.41, which no
// multiple of a scale that vanishes at 1 can cover. log_softmax/fast uses it.
#include "kernels/elementwise/elementwise.cuh"
#include "kernels/elementwise/functions.cuh"

namespace ulpfuzz::kernels {
namespace {

/// __expf is within 2 + 1.173 * abs(x) ULP. That is 123 at -104, below which the result is zero.
struct FastExp : Function<1, 2 * 123 + 1> {
  __device__ float operator()(float x) const { return __expf(x); }
};

/// The scale grows with -x faster than __expf's error, which leaves 5 units, 1 for the sum and 5
/// for __fdividef. That gives zero once the divisor passes 2^126, which the scale puts at 16.
struct FastSigmoid : Function<1, 16> {
  __device__ float operator()(float x) const { return __fdividef(1, 1 + __expf(-x)); }
};

struct FastSilu : Function<1, FastSigmoid::units> {
  __device__ float operator()(float x) const { return __fdividef(x, 1 + __expf(-x)); }
};

/// __fdividef is within 2 ULP for divisors from 2^-126 to 2^126. Above them it gives zero whatever
/// the quotient, which no budget describes, so the rest get a true division.
struct FastDiv : Function<2, 5> {
  __device__ float operator()(float a, float b) const {
    return fabsf(b) >= 0x1p-126F && fabsf(b) <= 0x1p126F ? __fdividef(a, b) : a / b;
  }
};

template <class Op>
Target fast_target(const std::string& name) {
  return {{.name = name + "/fast",
           .dtypes = tuned_dtypes,
           .domain = any_layout,
           .budget = {.slack = Op::units, .growth = Growth::none, .deterministic = true}},
          [](const Call& call) {
            with_tuned_type(call.dtype(), [&]<class T>(T) { run_elementwise<Op, T>(call); });
          }};
}

const Target intrinsics_targets[] = {
    fast_target<FastExp>("exp"),
    fast_target<FastSigmoid>("sigmoid"),
    fast_target<FastSilu>("silu"),
    fast_target<FastDiv>("div"),
};

}  // namespace
}  // namespace ulpfuzz::kernels
