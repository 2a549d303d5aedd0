// Single instructions of the special function unit, and what the GPU at hand can hold.
//
// The instructions read and give subnormal numbers as zero. Their error is in the units of
// functions.cuh. On the cpu device they are as exact as the host's maths library.
#pragma once

#include <cmath>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

inline constexpr float log2_of_e = 1.44269504F;
inline constexpr float log_of_2 = 0.693147181F;

/// Within 2 ULP, or 5 units.
ULPFUZZ_HOST_DEVICE float hardware_exp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return x < -126 ? 0 : std::exp2(x);
#endif
}

/// Within 2^-22 between 0.5 and 2, and within 2 ULP elsewhere.
ULPFUZZ_HOST_DEVICE float hardware_log2(float x) {
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::log2(std::fpclassify(x) == FP_SUBNORMAL ? 0 : x);
#endif
}

/// Within 1 ULP, or 3 units.
ULPFUZZ_HOST_DEVICE float hardware_reciprocal(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

/// How many blocks of `kernel` the device runs at once.
template <class Kernel>
int resident_blocks([[maybe_unused]] Kernel kernel, [[maybe_unused]] int threads) {
#ifdef __CUDACC__
  int device = 0;
  int processors = 0;
  int each = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, 0);
  check_launches();
  return processors * each;
#else
  return 64;
#endif
}

}  // namespace ulpfuzz::kernels
