// Sound kernels that use 32-bit indices too far, as OneFlow's did before its PR 8472.
#include <limits>

#include "kernels/elementwise/elementwise.cuh"
#include "kernels/lines/softmax.cuh"
#include "kernels/rows/loss_gradient.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::int32_index_slips {
namespace {

/// Never switches to 64 bits.
constexpr std::int64_t any_size = std::numeric_limits<std::int64_t>::max();

/// Switches when the count no longer fits, which forgets that the loop counter runs past it.
constexpr std::int64_t while_count_fits = std::numeric_limits<std::int32_t>::max();

/// `run` takes the call and a value of its type.
template <class Run>
Target specimen(const std::string& name, Run run, const Domain& domain = {}) {
  return {{.name = name,
           .dtypes = {Dtype::f16, Dtype::f32},
           .domain = domain,
           .tags = due_to("index_overflow", when_large)},
          [run](const Call& call) {
            if (call.dtype() == Dtype::f16) {
              run(call, __half{});
            } else {
              run(call, float{});
            }
          }};
}

const Target targets[] = {
    specimen("softmax/int32_index",
             []<class T>(const Call& call, T) { run_lines<Softmax<float>, T>(call, any_size); }),
    specimen("exp/int32_index",
             []<class T>(const Call& call, T) { run_elementwise<Exp, T>(call, any_size); }),
    specimen("add/int32_index",
             []<class T>(const Call& call, T) { run_elementwise<Add, T>(call, any_size); }),
    specimen("cross_entropy_grad/int32_index",
             []<class T>(const Call& call, T) { run_loss_gradient<T>(call, any_size); }),
    // Goes by the count, and forgets that strides multiply it.
    specimen("exp/int32_stride",
             []<class T>(const Call& call, T) {
               run_elementwise<Exp, T>(call,
                                       call.output().size() <= safe_narrow_reach ? any_size : 0);
             },
             {.strides = true}),
    specimen("exp/int32_loop",
             []<class T>(const Call& call, T) { run_elementwise<Exp, T>(call, while_count_fits); }),
};

}  // namespace
}  // namespace ulpfuzz::kernels::int32_index_slips
