// Kernels that only a GPU can run: one with an instruction of Hopper's, and faults for
// compute-sanitizer to name.
#include <ulpfuzz/plugin.hpp>

namespace {

enum class Extra { none, wgmma, race, double_free, stray_shared };

template <Extra extra>
__global__ void root(const float* x, float* out, int size) {
  __shared__ volatile int scratch[128];
  if constexpr (extra == Extra::wgmma) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("wgmma.fence.sync.aligned;");
#else
    __trap();
#endif
  } else if constexpr (extra == Extra::race) {
    scratch[threadIdx.x] = 1;
    scratch[127 - threadIdx.x] = 2;
  } else if constexpr (extra == Extra::double_free) {
    if (threadIdx.x == 0) {
      void* volatile memory = malloc(16);
      free(memory);
      free(memory);
    }
  } else if constexpr (extra == Extra::stray_shared) {
    scratch[threadIdx.x + size * 4] = 1;
  }
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    out[i] = sqrtf(x[i]);
  }
}

template <Extra extra>
ulpfuzz::Target target(const std::string& name) {
  return {
      {.name = "sqrt/" + name, .dtypes = {ulpfuzz::Dtype::f32}, .domain = {.max_elements = 999}},
      [](const ulpfuzz::Call& call) {
        root<extra><<<1, 128, 0, call.stream()>>>(call.input().data<float>(),
                                                  call.output().data<float>(), call.input().size());
      }};
}

const ulpfuzz::Target targets[] = {
    target<Extra::none>("sound"), target<Extra::wgmma>("wgmma"), target<Extra::race>("race"),
    target<Extra::double_free>("double_free"), target<Extra::stray_shared>("stray_shared")};

}  // namespace
