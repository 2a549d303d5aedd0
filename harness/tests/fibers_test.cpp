#include "harness/worker/cpu/fibers.hpp"

#include <numeric>

#include <gmock/gmock.h>

#include "harness/worker/thread_pool.hpp"

// Last, since it defines CUDA's names as macros.
#include <ulpfuzz/kernel.hpp>

namespace ulpfuzz {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Fibers : public testing::Test {
 protected:
  std::vector<int> run(const LaunchShape& shape, void (*kernel)(int*), int results) {
    const ulpfuzz_host host{.context = &pool_,
                            .launch = [](void* pool, const ulpfuzz_launch* launch) {
                              run_on_fibers(*launch, *static_cast<ThreadPool*>(pool));
                              return static_cast<const char*>(nullptr);
                            }};
    const ulpfuzz_call call{.host = &host};
    std::vector<int> out(results, -1);
    launch(Call(call), shape, kernel, out.data());
    return out;
  }

 private:
  std::atomic<bool> cancelled_ = false;
  ThreadPool pool_{2, cancelled_};
};

TEST_F(Fibers, NumberThreadsAndBlocksInThreeDimensions) {
  const auto kernel = [](int* out) {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * 30 + thread] = static_cast<int>(block * 30 + thread);
  };
  std::vector<int> expected(std::size_t{24} * 30);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(run({dim3(2, 3, 4), dim3(5, 3, 2)}, kernel, 24 * 30), expected);
}

TEST_F(Fibers, MeetAtBarriersOverSharedMemory) {
  const auto kernel = [](int* out) {
    __shared__ int sums[128];
    int* const copy = dynamic_shared<int>();
    const int i = static_cast<int>(threadIdx.x);
    copy[i] = i * static_cast<int>(blockIdx.x);
    __syncthreads();
    sums[i] = copy[127 - i];
    for (int half = 64; half > 0 && i < 2 * half; half /= 2) {
      __syncthreads();
      sums[i] += i < half ? sums[i + half] : 0;
    }
    if (i == 0) {
      out[blockIdx.x] = sums[0];
    }
  };
  EXPECT_THAT(run({dim3(5), dim3(128), 512}, kernel, 5),
              testing::ElementsAre(0, 8128, 2 * 8128, 3 * 8128, 4 * 8128));
}

TEST_F(Fibers, ShuffleWithinWavesAndWidths) {
  const auto kernel = [](int* out) {
    const int i = static_cast<int>(threadIdx.x);
    out[i] = __shfl_xor_sync(whole_wave, i, 5);
    out[64 + i] = __shfl_up_sync(whole_wave, i, 3);
    out[128 + i] = __shfl_down_sync(whole_wave, i, 2, 8);
    out[192 + i] = __shfl_sync(whole_wave, i, 17, 16);
  };
  const std::vector<int> out = run({dim3(1), dim3(64)}, kernel, 256);
  for (int i = 0; i < 64; ++i) {
    EXPECT_EQ(out[i], i ^ 5);
    EXPECT_EQ(out[64 + i], i % 32 < 3 ? i : i - 3);
    EXPECT_EQ(out[128 + i], i % 8 >= 6 ? i : i + 2);
    EXPECT_EQ(out[192 + i], i / 16 * 16 + 1);
  }
}

TEST_F(Fibers, RefuseWhatAGpuRefusesAndReportDeadlocks) {
  const auto split = [](int* out) {
    if (threadIdx.x == 0) {
      __syncthreads();
    } else {
      *out = __shfl_sync(whole_wave, 7, 1);
    }
  };
  for (const LaunchShape& shape :
       {LaunchShape{dim3(1, 65536), dim3(1)}, LaunchShape{dim3(0), dim3(1)},
        LaunchShape{dim3(1), dim3(33, 32)}}) {
    EXPECT_THAT([&] { run(shape, split, 1); },
                ThrowsMessage<std::runtime_error>(HasSubstr("invalid launch")));
  }
  EXPECT_THAT([&] { run({dim3(1), dim3(32)}, split, 1); },
              ThrowsMessage<std::runtime_error>(HasSubstr("deadlock")));
  EXPECT_EQ(
      run({dim3(1), dim3(32)}, [](int* out) { *out = __shfl_sync(whole_wave, 7, 1); }, 1)[0], 7);
}

}  // namespace
}  // namespace ulpfuzz
