// Kernels as a project already has them: this file knows nothing of ulpfuzz.
#pragma once

#include <cstdint>

#include <cuda_runtime.h>

__global__ void gelu_kernel(float* out, const float* in, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) {
    out[i] = 0.5F * in[i] * erfcf(-0.70710678F * in[i]);
  }
}

inline void gelu_forward(float* out, const float* in, std::int64_t count, cudaStream_t stream) {
  constexpr int threads = 256;
  gelu_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(out, in, count);
}
