// Scans that keep their running value in half precision, as Paddle's did before its PR 45952.
// Past 2048, adding 1 no longer changes a half.
#include "kernels/libraries/thrust.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::f16_accumulator_slips {
namespace {

/// `Monoid`, with its result rounded to half after every step.
template <class Monoid>
struct InHalf {
  using Value = float;
  using State = __half;
  static ULPFUZZ_HOST_DEVICE State lift(float x) { return static_cast<__half>(x); }
  static ULPFUZZ_HOST_DEVICE float result(State state) { return static_cast<float>(state); }
  static ULPFUZZ_HOST_DEVICE State combine(State a, State b) {
    return lift(Monoid::result(Monoid::combine(Monoid::lift(result(a)), Monoid::lift(result(b)))));
  }
};

const Target targets[] = {
    {{.name = "cumsum/f16_accumulator",
      .dtypes = {Dtype::f16},
      .tags = due_to("narrow_accumulator")},
     thrust_scan<InHalf<Sum<float>>>},
    {{.name = "logcumsumexp/f16_accumulator",
      .dtypes = {Dtype::f16},
      .tags = due_to("narrow_accumulator")},
     thrust_scan<InHalf<LogSumExp<float>>>},
};

}  // namespace
}  // namespace ulpfuzz::kernels::f16_accumulator_slips
