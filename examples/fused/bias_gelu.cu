// An op defined in C++, with a sound kernel and a subtly faulty one.
#include <algorithm>
#include <cmath>

#include <ulpfuzz/formula.hpp>
#include <ulpfuzz/kernel.hpp>

namespace {

namespace f = ulpfuzz::formula;

const f::Op op("bias_gelu", "gelu_tanh(x + bias)", [] {
  const f::Array x = f::input("x", "... n");
  const f::Array bias = f::input("bias", "n");
  f::output("out", gelu_tanh(x + bias));
});

// With `narrow_sum` it adds in the storage type, as half-precision arithmetic would.
template <class T, bool narrow_sum>
__global__ void bias_gelu(const T* x, const T* bias, T* out, std::int64_t size,
                          std::int64_t width) {
  const std::int64_t stride = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size;
       i += stride) {
    const float sum = static_cast<float>(x[i]) + static_cast<float>(bias[i % width]);
    const float y = narrow_sum ? static_cast<float>(T(sum)) : sum;
    out[i] = T(0.5F * y * (1 + tanhf(0.79788456F * (y + 0.044715F * y * y * y))));
  }
}

template <class T, bool narrow_sum>
void run_as(const ulpfuzz::Call& call) {
  const std::int64_t size = call.input().size();
  const dim3 grid(std::min<std::int64_t>((size + 1023) / 1024, 1 << 16));
  ulpfuzz::launch(call, {grid, dim3(256)}, bias_gelu<T, narrow_sum>, call.input(0).data<T>(),
                  call.input(1).data<T>(), call.output().data<T>(), size, call.input().extent(-1));
}

using ulpfuzz::Dtype;

const ulpfuzz::Target sound({.name = "bias_gelu/cuda", .dtypes = {Dtype::f16, Dtype::f32}},
                            [](const ulpfuzz::Call& call) {
                              call.dtype() == Dtype::f16 ? run_as<__half, false>(call)
                                                         : run_as<float, false>(call);
                            });

const ulpfuzz::Target faulty({.name = "bias_gelu/faulty_narrow_sum", .dtypes = {Dtype::f16}},
                             run_as<__half, true>);

}  // namespace
