// A PyTorch operator, which module.cu and library.cu each bind in their own way.
#pragma once

#include <ATen/Dispatch.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

template <class T>
__global__ void silu_kernel(const T* x, T* out, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) {
    const auto value = static_cast<float>(x[i]);
    out[i] = static_cast<T>(value / (1 + expf(-value)));
  }
}

inline at::Tensor silu(const at::Tensor& x) {
  TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "silu takes a contiguous CUDA tensor");
  constexpr int threads = 256;
  at::Tensor out = at::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "silu", [&] {
    silu_kernel<<<(x.numel() + threads - 1) / threads, threads, 0,
                  c10::cuda::getCurrentCUDAStream()>>>(x.const_data_ptr<scalar_t>(),
                                                       out.mutable_data_ptr<scalar_t>(), x.numel());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
