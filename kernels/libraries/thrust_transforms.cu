// Elementwise ops through thrust::transform. The functions and budgets are in functions.cuh.
#include <thrust/transform.h>

#include "kernels/libraries/thrust.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class Op, class T>
struct Converted {
  template <class... Inputs>
  ULPFUZZ_HOST_DEVICE T operator()(Inputs... inputs) const {
    return static_cast<T>(Op{}(static_cast<Compute<T>>(inputs)...));
  }
};

template <class Op, class T>
void transform(const Call& call) {
  const T* const a = call.input().data<const T>();
  const T* const end = a + call.input().size();
  T* const out = call.output().data<T>();
  with_policy(call, [&](auto policy) {
    if constexpr (Op::inputs == 1) {
      thrust::transform(policy, a, end, out, Converted<Op, T>{});
    } else {
      thrust::transform(policy, a, end, call.input(1).data<const T>(), out, Converted<Op, T>{});
    }
  });
}

template <class Op>
Target transform_target(const std::string& name) {
  return {{.name = name + "/thrust",
           .dtypes = {Dtype::f32, Dtype::f16, Dtype::bf16},
           .domain = {.same_shapes_only = true, .offsets = true, .empty = true, .in_place = true},
           .budget = {.slack = Op::units, .growth = Growth::none, .deterministic = true}},
          [](const Call& call) {
            if (call.dtype() == Dtype::f32) {
              transform<Op, float>(call);
            } else if (call.dtype() == Dtype::f16) {
              transform<Op, __half>(call);
            } else {
              transform<Op, __nv_bfloat16>(call);
            }
          }};
}

const Target thrust_transforms_targets[] = {
    transform_target<Exp>("exp"), transform_target<Tanh>("tanh"), transform_target<Gelu>("gelu"),
    transform_target<Add>("add"), transform_target<Mul>("mul"),
};

}  // namespace
}  // namespace ulpfuzz::kernels
