// Sound kernels as users write them, with votes, atomics, pairs of halves and vector types.
#include <ulpfuzz/kernel.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Dtype;
using ulpfuzz::whole_wave;

/// A block a row, in two dimensions.
__global__ void row_max(const float* x, float* out, int width) {
  static __shared__ int top;
  const int thread = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
  // Flipping the other bits of negative floats gives integers in the same order.
  const auto ordered = [](int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; };
  if (thread == 0) {
    top = ordered(__float_as_int(-INFINITY));
  }
  __syncthreads();
  float own = -INFINITY;
  bool has_nan = false;
  for (int i = thread; i < width; i += 128) {
    const float term = __ldg(x + std::int64_t{blockIdx.x} * width + i);
    own = max(own, term);
    has_nan = has_nan || isnan(term);
  }
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    own = fmaxf(own, __shfl_xor_sync(whole_wave, own, distance));
  }
  has_nan = __any_sync(whole_wave, has_nan) != 0;
  __syncwarp();
  if (thread % warpSize == __ffsll(__ballot_sync(whole_wave, 1)) - 1) {
    atomicMax(&top, ordered(__float_as_int(own)));
  }
  const int any_nan = __syncthreads_or(has_nan);
  if (thread == 0) {
    out[blockIdx.x] = any_nan != 0 ? NAN : __int_as_float(ordered(top));
  }
}

__global__ void mul_pairs(const __half2* a, const __half2* b, __half2* out, int pairs) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < pairs) {
    out[i] = __hfma2(a[i], b[i], __float2half2_rn(0));
  }
}

__global__ void rsqrt_quads(const float4* x, float4* out, int quads) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < quads) {
    const float4 quad = x[i];
    out[i] = make_float4(rsqrtf(quad.x), rsqrtf(quad.y), rsqrtf(quad.z), rsqrtf(quad.w));
  }
}

constexpr ulpfuzz::Domain domain = {
    .multiple_of = 4, .max_elements = 1 << 14, .last_axis_only = true, .same_shapes_only = true};

const ulpfuzz::Target targets[] = {
    {{.name = "max/votes", .dtypes = {Dtype::f32}, .domain = domain},
     [](const Call& call) {
       const dim3 blockDim(16, 8);
       ulpfuzz::launch(call, {dim3(call.output().size()), blockDim}, row_max,
                       call.input().data<float>(), call.output().data<float>(),
                       call.input().extent(-1));
     }},
    {{.name = "mul/pairs", .dtypes = {Dtype::f16}, .domain = domain},
     [](const Call& call) {
       const auto pairs = static_cast<int>(call.output().size() / 2);
       ulpfuzz::launch(call, {dim3(pairs / 64 + 1), dim3(64)}, mul_pairs,
                       call.input(0).data<__half2>(), call.input(1).data<__half2>(),
                       call.output().data<__half2>(), pairs);
     }},
    {{.name = "rsqrt/quads", .dtypes = {Dtype::f32}, .domain = domain},
     [](const Call& call) {
       const auto quads = static_cast<int>(call.output().size() / 4);
       ulpfuzz::launch(call, {dim3(quads / 64 + 1), dim3(64)}, rsqrt_quads,
                       call.input().data<float4>(), call.output().data<float4>(), quads);
     }},
};

}  // namespace
