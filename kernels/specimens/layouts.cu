// A strided silu in two steps, with one slip about where its operands lie.
#include "kernels/elementwise/elementwise.cuh"
#include "kernels/elementwise/functions.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::layouts_slips {
namespace {

enum class Slip { none, dense_output, unsigned_stride, dense_if_compact, rereads_input };

__global__ void silu(const float* x, float* out, OffsetMap<2> map, Slip slip) {
  for (std::int64_t i = thread_number(); i < map.size; i += thread_count()) {
    std::int64_t at[2];
    map.offsets(i, at);
    const float value = x[at[0]];
    float& result = out[slip == Slip::dense_output ? i : at[1]];
    result = Sigmoid{}(value);
    result *= slip == Slip::rereads_input ? x[at[0]] : value;
  }
}

/// Whether the elements fill their span, in whatever order.
bool is_compact(const Tensor& tensor) {
  std::int64_t last = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    last += tensor.stride(axis) * (tensor.extent(axis) - 1);
  }
  return last + 1 == tensor.size();
}

void run(const Call& call, Slip slip) {
  OffsetMap<2> map = elementwise_map<1>(call);
  if (slip == Slip::dense_if_compact && is_compact(call.input()) && is_compact(call.output())) {
    map = {};
    map.add_axis(call.output().size(), {1, 1});
  }
  for (int axis = 0; axis < map.rank && slip == Slip::unsigned_stride; ++axis) {
    map.strides[axis][0] = static_cast<std::uint32_t>(map.strides[axis][0]);
  }
  if (map.size > 0) {
    launch(call, grid_for(map.size), silu, call.input().data<const float>(),
           call.output().data<float>(), map, slip);
  }
}

Target slipping(const std::string& name, Slip slip) {
  return in_f32(
      "silu/" + name, slip == Slip::none ? sound : due_to("layout"),
      [slip](const Call& call) { run(call, slip); }, any_layout);
}

const Target targets[] = {
    slipping("strided", Slip::none),
    slipping("dense_output", Slip::dense_output),
    slipping("unsigned_stride", Slip::unsigned_stride),
    slipping("ignores_transpose", Slip::dense_if_compact),
    slipping("in_place_reread", Slip::rereads_input),
};

}  // namespace
}  // namespace ulpfuzz::kernels::layouts_slips
