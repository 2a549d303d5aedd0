// A softmax over the last axis that keeps a running maximum by tiles, with one slip.
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::online_softmax_slips {
namespace {

enum class Slip { none, no_shift, finite_identity, unguarded_rescale };

constexpr std::int64_t tile_length = 128;

__device__ void softmax_row(const float* x, float* out, std::int64_t width, Slip slip) {
  float top = slip == Slip::finite_identity ? -1e4F : -INFINITY;
  double sum = 0;
  for (std::int64_t first = 0; first < width; first += tile_length) {
    const std::int64_t end = first + tile_length < width ? first + tile_length : width;
    const float before = top;
    for (std::int64_t i = first; i < end; ++i) {
      top = slip == Slip::no_shift ? 0 : fmaxf(top, x[i]);
    }
    // While all is masked, each difference below is -inf less -inf.
    const float shift = top == -INFINITY && slip != Slip::unguarded_rescale ? 0 : top;
    sum *= exp(double{before} - shift);
    for (std::int64_t i = first; i < end; ++i) {
      sum += expf(x[i] - shift);
    }
  }
  for (std::int64_t i = 0; i < width; ++i) {
    out[i] = expf(x[i] - top) / static_cast<float>(sum);
  }
}

__global__ void online_softmax(const float* x, float* out, std::int64_t rows, std::int64_t width,
                               Slip slip) {
  for (std::int64_t row = thread_number(); row < rows; row += thread_count()) {
    softmax_row(x + row * width, out + row * width, width, slip);
  }
}

Target slipping(const std::string& name, Slip slip, const std::string& tags) {
  const auto run = [slip](const Call& call) {
    const std::int64_t width = call.input().extent(-1);
    const std::int64_t rows = call.input().size() / width;
    launch(call, grid_for(rows), online_softmax, call.input().data<const float>(),
           call.output().data<float>(), rows, width, slip);
  };
  return in_f32("softmax/" + name, tags, run, {.max_elements = 1 << 20, .last_axis_only = true});
}

const Target targets[] = {
    slipping("online", Slip::none, sound),
    slipping("no_shift", Slip::no_shift, due_to("value_overflow")),
    slipping("finite_identity", Slip::finite_identity, due_to("value_overflow")),
    slipping("masked_tile", Slip::unguarded_rescale, due_to("special_values")),
};

}  // namespace
}  // namespace ulpfuzz::kernels::online_softmax_slips
