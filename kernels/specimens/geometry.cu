// The built-in kernels for windows, attention and gather, each told one wrong thing about its case.
#include "kernels/elementwise/moves.cuh"
#include "kernels/matrix/attention.cuh"
#include "kernels/matrix/convolution.cuh"
#include "kernels/matrix/pools.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::geometry_slips {
namespace {

void swapped_dilation(const Call& call) {
  Convolution convolution(call);
  std::swap(convolution.down.dilation, convolution.across.dilation);
  run_convolution(call, convolution);
}

void square_padding(const Call& call) {
  Pool pool(call, Pooling::maximum);
  pool.across.padding = pool.down.padding;
  run_pool(call, pool);
}

void edge_divisor(const Call& call) {
  Pool pool(call, Pooling::average);
  pool.counts_padding = true;
  run_pool(call, pool);
}

/// A path of its own for a dy whose channels are adjacent, which forgets the padding.
void channels_last(const Call& call) {
  Pool pool(call, Pooling::average_gradient);
  const Tensor dy = call.input(1);
  if (dy.extent(1) > 1 && dy.stride(1) == 1 && dy.stride(3) == dy.extent(1) && dy.extent(3) > 1) {
    pool.down.padding = 0;
    pool.across.padding = 0;
  }
  run_pool(call, pool);
}

void mask_off_by_one(const Call& call) {
  Attention attention(call, adjacent_heads(call));
  ++attention.horizon;
  run_attention(call, attention);
}

/// Query head h takes the keys of h modulo their number, as if those were tiled and not repeated.
void interleaved_groups(const Call& call) {
  run_attention(call, Attention(call, {1, call.input(1).extent(1)}));
}

Target attention(const std::string& name, void (*run)(const Call&)) {
  Declaration declaration = attention_declaration(name);
  declaration.dtypes = {Dtype::f32};
  declaration.domain = {};
  declaration.budget = {};
  declaration.tags = due_to("logic");
  return {std::move(declaration), run};
}

const Target targets[] = {
    in_f32("conv2d/swapped_dilation", due_to("logic"), swapped_dilation),
    in_f32("max_pool2d/square_padding", due_to("logic"), square_padding),
    in_f32("avg_pool2d/edge_divisor", due_to("logic"), edge_divisor),
    in_f32("avg_pool2d_grad/channels_last", due_to("layout"), channels_last, {.strides = true}),
    attention("mask_off_by_one", mask_off_by_one),
    attention("interleaved_groups", interleaved_groups),
    {{.name = "gather/int32_index",
      .dtypes = {Dtype::f16},
      .tags = due_to("index_overflow", when_large)},
     [](const Call& call) { run_move<std::uint16_t>(call, gathering(call), true); }},
};

}  // namespace
}  // namespace ulpfuzz::kernels::geometry_slips
