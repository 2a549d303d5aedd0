// Writing a kernel once, for nvcc and for the host compiler. Include it after other headers: in a
// host build it defines `threadIdx` and its kin as macros. docs/cpu.md gives that build's flags.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#ifndef ULPFUZZ_WAVE_WIDTH
#define ULPFUZZ_WAVE_WIDTH 32
#endif

#include <ulpfuzz/plugin.hpp>

#ifndef __CUDACC__
#include <ulpfuzz/host_atomics.hpp>
#include <ulpfuzz/host_intrinsics.hpp>
#include <ulpfuzz/host_kernel.hpp>
#endif

namespace ulpfuzz {

inline constexpr int wave_width = ULPFUZZ_WAVE_WIDTH;

using WaveMask = std::conditional_t<wave_width == 32, std::uint32_t, std::uint64_t>;
inline constexpr WaveMask whole_wave = ~WaveMask{0};

/// Calls `visit` with a value of the CUDA type of a floating-point dtype.
ULPFUZZ_EITHER_SIDE
template <class Visit>
ULPFUZZ_HOST_DEVICE void with_float_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::f64:
      return visit(double{});
    case Dtype::f16:
      return visit(__half{});
    case Dtype::bf16:
      return visit(__nv_bfloat16{});
    case Dtype::f8e4m3:
      return visit(__nv_fp8_e4m3{});
    case Dtype::f8e5m2:
      return visit(__nv_fp8_e5m2{});
    default:
      return visit(float{});
  }
}

/// Calls `visit` with a value of the type of an integer dtype.
ULPFUZZ_EITHER_SIDE
template <class Visit>
ULPFUZZ_HOST_DEVICE void with_integer_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::i8:
      return visit(std::int8_t{});
    case Dtype::u8:
      return visit(std::uint8_t{});
    case Dtype::i32:
      return visit(std::int32_t{});
    default:
      return visit(std::int64_t{});
  }
}

struct LaunchShape {
  dim3 grid;
  dim3 block;
  std::int64_t shared_bytes = 0;
  /// Threads may return while others go on to a barrier, which NVIDIA's GPUs allow. Without this,
  /// the cpu device takes it for a barrier that they failed to reach.
  bool early_returns = false;
};

#ifdef __CUDACC__
inline namespace built_for_cuda {

/// The block's dynamic shared memory.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char ulpfuzz_shared[];
  return reinterpret_cast<T*>(ulpfuzz_shared);
}

/// `kernel<<<grid, block, shared_bytes, call.stream()>>>(arguments...)`. Throws if it is refused.
/// It opts the kernel in to more than 48 KiB of dynamic shared memory, as the cpu device does.
template <class... Parameters>
void launch(const Call& call, const LaunchShape& shape, void (*kernel)(Parameters...),
            std::remove_cv_t<Parameters>... arguments) {
  if (shape.shared_bytes > 48 << 10) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         static_cast<int>(shape.shared_bytes));
  }
  kernel<<<shape.grid, shape.block, shape.shared_bytes, call.stream()>>>(arguments...);
  check_launches();
}

}  // namespace built_for_cuda
#else
inline namespace built_for_cpu {

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(detail::running->shared);
}

template <class... Parameters>
void launch(const Call& call, const LaunchShape& shape, void (*kernel)(Parameters...),
            std::remove_cv_t<Parameters>... arguments) {
  const auto run = [&] { kernel(arguments...); };
  const ulpfuzz_launch request = {sizeof request,
                                  {shape.grid.x, shape.grid.y, shape.grid.z},
                                  {shape.block.x, shape.block.y, shape.block.z},
                                  wave_width,
                                  shape.shared_bytes,
                                  detail::run_thread<decltype(run)>,
                                  &run,
                                  []() -> void* { return static_cast<void*>(&detail::running); },
                                  shape.early_returns ? 1 : 0};
  if (const char* const problem = call.host().launch(call.host().context, &request)) {
    throw std::runtime_error(problem);
  }
}

}  // namespace built_for_cpu
#endif

}  // namespace ulpfuzz
