// The built-in elementwise kernel, with a formula that is right for most values.
#include <cfloat>

#include "kernels/elementwise/elementwise.cuh"
#include "kernels/elementwise/functions.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::formulas_slips {
namespace {

struct MaximumByFmax : Maximum {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// e^x overflows from 89 on, though the result is about x.
struct NaiveSoftplus : Softplus {
  __device__ float operator()(float x) const { return log1pf(expf(x)); }
};

/// Exact near 0, but infinity over infinity from 45 on.
struct TanhByRatio : Tanh {
  __device__ float operator()(float x) const { return expm1f(2 * x) / (expm1f(2 * x) + 2); }
};

struct Expm1BySubtraction : Expm1 {
  __device__ float operator()(float x) const { return expf(x) - 1; }
};

/// As under -ftz=true.
struct FlushingMul : Mul {
  __device__ float operator()(float a, float b) const { return fabsf(a * b) < FLT_MIN ? 0 : a * b; }
};

struct Tf32Mul : Mul {
  static __device__ float cut(float x) { return __uint_as_float(__float_as_uint(x) & 0xffffe000U); }
  __device__ float operator()(float a, float b) const { return cut(a) * cut(b); }
};

struct FastSin : Sin {
  __device__ float operator()(float x) const { return __sinf(x); }
};

/// The same but for a tie, where it gives -0.
struct NegatedSub : Sub {
  __device__ float operator()(float a, float b) const {
    return copysignf(b - a, a > b ? 1.0F : -1.0F);
  }
};

template <class Op>
Target formula(const std::string& name, const std::string& tags, const Budget& budget = {}) {
  return in_f32(
      name, tags, [](const Call& call) { run_elementwise<Op, float>(call, safe_narrow_reach); }, {},
      budget);
}

const Target targets[] = {
    formula<MaximumByFmax>("maximum/drops_nan", due_to("special_values")),
    formula<NaiveSoftplus>("softplus/exp_overflow", due_to("value_overflow")),
    formula<TanhByRatio>("tanh/exp_overflow", due_to("value_overflow")),
    formula<Expm1BySubtraction>("expm1/cancellation", due_to("cancellation")),
    formula<FlushingMul>("mul/flush_to_zero", due_to("flush_to_zero")),
    formula<Tf32Mul>("mul/tf32", due_to("reduced_precision")),
    formula<FastSin>("sin/fast_intrinsic", due_to("reduced_precision", on_a_gpu)),
    formula<NegatedSub>("sub/negative_zero", due_to("special_values"), {.signed_zeros = true}),
    formula<Sub>("sub/signed", sound, {.signed_zeros = true}),
};

}  // namespace
}  // namespace ulpfuzz::kernels::formulas_slips
