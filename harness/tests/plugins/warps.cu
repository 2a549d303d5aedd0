// Kernels whose verdict on the cpu device depends on how closely it follows a GPU. The file is not
// valid C++20, so it also shows that the plugin headers work as C++17.
#include <ulpfuzz/kernel.hpp>

// In C++20, <math.h> declares std::lerp under this name too.
__device__ float lerp(float a, float b, float t) { return a + t * (b - a); }

namespace {

using ulpfuzz::Call;
using ulpfuzz::dynamic_shared;
using ulpfuzz::Target;

/// The sum of every `blockDim.x`-th element of this block's row.
__device__ float own_share(const float* x, long long n) {
  float sum = lerp(0, 1, 0);
  for (long long i = threadIdx.x; i < n; i += blockDim.x) {
    sum += x[blockIdx.x * n + i];
  }
  return sum;
}

/// Reduces down 8 columns, then along 4 rows, each under the group's own mask.
__global__ void group_masks(const float* x, float* out, long long n) {
  const unsigned lane = threadIdx.x;
  float v = own_share(x, n);
  for (int d = 8; d < 32; d *= 2) {
    v += __shfl_xor_sync(0x01010101U << (lane % 8), v, d);
  }
  for (int d = 1; d < 8; d *= 2) {
    v += __shfl_xor_sync(0xffU << (lane / 8 * 8), v, d);
  }
  if (lane == 0) {
    out[blockIdx.x] = v;
  }
}

/// The usual mask of the first lanes. PTX clamps the shift, so on a GPU 32 gives a full mask.
__global__ void shift(const float* x, float* out, long long n) {
  const int active = n < 32 ? static_cast<int>(n) : 32;
  if (static_cast<int>(threadIdx.x) >= active) {
    return;
  }
  const float v = own_share(x, n);
  float total = 0;
  for (int s = 0; s < active; ++s) {
    total += __shfl_sync((1U << active) - 1, v, s);
  }
  if (threadIdx.x == 0) {
    out[blockIdx.x] = total;
  }
}

__global__ void big_shared(const float* x, float* out, long long n) {
  volatile float& total = dynamic_shared<float>()[58000];
  total = own_share(x, n);
  out[blockIdx.x] = total;
}

__global__ void big_local(const float* x, float* out, long long n) {
  constexpr int size = 127 << 10;
  volatile float buffer[size];
  float total = 0;
  for (long long i = 0; i < n; ++i) {
    buffer[i % size] = x[blockIdx.x * n + i];
    total += buffer[i % size];
  }
  out[blockIdx.x] = total;
}

enum class Update { global_atomic, shared_atomic, plain, in_turn };

template <Update update>
__global__ void add_shares(const float* x, float* out, long long n) {
  __shared__ float in_shared;
  __shared__ volatile unsigned turn;
  float* const total = update == Update::global_atomic ? out + blockIdx.x : &in_shared;
  if (threadIdx.x == 0) {
    *total = 0;
    turn = 0;
  }
  __syncthreads();
  const float share = own_share(x, n);
  if constexpr (update == Update::plain) {
    *total += share;
  } else if constexpr (update == Update::in_turn) {
    while (turn != threadIdx.x) {
    }
    __threadfence_block();
    *total += share;
    __threadfence_block();
    turn = threadIdx.x + 1;
  } else {
    atomicAdd(total, share);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    out[blockIdx.x] = *total;
  }
}

/// Its array is one element short.
__global__ void short_array(const float* x, float* out, long long n) {
  __shared__ float shares[31];
  shares[threadIdx.x] = own_share(x, n);
  __syncthreads();
  float total = 0;
  for (unsigned i = 0; i < blockDim.x; ++i) {
    total += shares[i];
  }
  out[blockIdx.x] = total;
}

Target sum(const std::string& name, void (*kernel)(const float*, float*, long long),
           unsigned threads, int shared_bytes = 0) {
  return {{.name = "sum/" + name,
           .dtypes = {ulpfuzz::Dtype::f32},
           .domain = {.max_elements = 1 << 12, .last_axis_only = true}},
          [=](const Call& call) {
            ulpfuzz::launch(call, {dim3(call.output().size()), dim3(threads), shared_bytes}, kernel,
                            call.input().data<float>(), call.output().data<float>(),
                            call.input().extent(static_cast<int>(call.axes().back())));
          }};
}

const Target targets[] = {
    sum("group_masks", group_masks, 32),
    sum("shift", shift, 32),
    sum("big_shared", big_shared, 1, 227 << 10),
    sum("big_local", big_local, 1),
    sum("global_atomic", add_shares<Update::global_atomic>, 32),
    sum("shared_atomic", add_shares<Update::shared_atomic>, 32),
    sum("lost_update", add_shares<Update::plain>, 32),
    sum("in_turn", add_shares<Update::in_turn>, 33),
    sum("short_array", short_array, 32),
};

}  // namespace
