// Cross entropy from probabilities, and the gradient of cross entropy.
#include "kernels/elementwise/functions.cuh"
#include "kernels/lines/line_plan.cuh"
#include "kernels/rows/loss_gradient.cuh"

namespace ulpfuzz::kernels {
namespace {

/// Reads one element a row, so the width of its indices does not matter to its speed.
template <class T>
__global__ void gather_loss(const T* x, std::int64_t class_stride, Labels labels, T* out,
                            OffsetMap<3> rows) {
  for (std::int64_t row = thread_number(); row < rows.size; row += thread_count()) {
    std::int64_t at[3];
    rows.offsets(row, at);
    const auto p = static_cast<Compute<T>>(x[at[0] + labels[at[2]] * class_stride]);
    out[at[1]] = static_cast<T>(-Log{}(p));
  }
}

void run_gather_loss(const Call& call) {
  const OffsetMap<3> rows = plan_lines(call, true, true).across;
  if (rows.size == 0) {
    return;
  }
  with_float_type(call.dtype(), [&]<class T>(T) {
    launch(call, grid_for(rows.size), gather_loss<T>, call.input().data<const T>(),
           call.input().stride(-1), labels_of(call), call.output().data<T>(), rows);
  });
}

void run_gradient(const Call& call) {
  with_float_type(call.dtype(), [&]<class T>(T) { run_loss_gradient<T>(call, safe_narrow_reach); });
}

const Target losses_targets[] = {
    {{.name = "prob_cross_entropy/gather",
      .dtypes = float_dtypes,
      .mixes = narrow_labels(),
      .domain = any_layout,
      .budget = {.slack = Log::units, .growth = Growth::none, .deterministic = true}},
     run_gather_loss},
    {{.name = "cross_entropy_grad/vector",
      .dtypes = float_dtypes,
      .mixes = narrow_labels(),
      .domain = {.offsets = true, .empty = true, .in_place = true},
      .budget = loss_gradient_budget},
     run_gradient},
};

}  // namespace
}  // namespace ulpfuzz::kernels
