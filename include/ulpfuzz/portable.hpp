// Attributes for code that both nvcc and the host compiler build.
#pragma once

#ifdef __CUDACC__
#define ULPFUZZ_HOST_DEVICE __host__ __device__ __forceinline__
// Lets a template that is built for both sides be given something that runs on only one.
#define ULPFUZZ_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define ULPFUZZ_HOST_DEVICE inline __attribute__((always_inline))
#define ULPFUZZ_EITHER_SIDE
#endif
