#include <cmath>

#include <ulpfuzz/kernel.hpp>

namespace {

// One thread a row.
__global__ void softmax(const float* x, float* out, std::int64_t rows, std::int64_t width) {
  const std::int64_t row = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= rows) {
    return;
  }
  x += row * width;
  out += row * width;
  float top = -INFINITY;
  for (std::int64_t i = 0; i < width; ++i) {
    top = fmaxf(top, x[i]);
  }
  double sum = 0;
  for (std::int64_t i = 0; i < width; ++i) {
    sum += expf(x[i] - top);
  }
  for (std::int64_t i = 0; i < width; ++i) {
    out[i] = expf(x[i] - top) / static_cast<float>(sum);
  }
}

void run(const ulpfuzz::Call& call) {
  const std::int64_t width = call.input().extent(-1);
  const std::int64_t rows = call.input().size() / width;
  ulpfuzz::launch(call, {dim3((rows + 127) / 128), dim3(128)}, softmax, call.input().data<float>(),
                  call.output().data<float>(), rows, width);
}

const ulpfuzz::Target mine({.name = "softmax/mine",
                            .dtypes = {ulpfuzz::Dtype::f32},
                            .domain = {.last_axis_only = true}},
                           run);

}  // namespace
