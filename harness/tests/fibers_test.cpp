#include "harness/worker/devices/cpu/fibers.hpp"

#include <cfloat>
#include <numeric>
#include <set>
#include <utility>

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
  static inline std::uint64_t seed = 0;

  std::vector<int> run(const LaunchShape& shape, void (*kernel)(int*), int results) {
    const ulpfuzz_host host{.context = &pool_,
                            .launch = [](void* pool, const ulpfuzz_launch* launch) {
                              run_on_fibers(*launch, seed, *static_cast<ThreadPool*>(pool));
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
  EXPECT_THAT(run({dim3(5), dim3(128), 512, true}, kernel, 5),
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

TEST_F(Fibers, VoteInWavesAndBlocks) {
  const auto kernel = [](int* out) {
    const int i = static_cast<int>(threadIdx.x);
    const std::array votes = {static_cast<int>(__ballot_sync(whole_wave, i % 3 == 0)),
                              __any_sync(whole_wave, i == 5),
                              __all_sync(whole_wave, i != 5),
                              __syncthreads_count(i % 2),
                              __syncthreads_and(i < 39),
                              __syncthreads_or(i == 39)};
    if (i % 32 == 0) {
      std::ranges::copy(votes, out + i / 32 * votes.size());
    }
  };
  EXPECT_THAT(run({dim3(1), dim3(40)}, kernel, 12),
              testing::ElementsAre(0x49249249, 1, 0, 20, 0, 1, 0x92, 0, 1, 20, 0, 1));
}

TEST_F(Fibers, HaveAtomicsThatHoldAcrossCores) {
  const auto kernel = [](int* out) {
    const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    atomicAdd(out, 2);
    atomicMax(out + 1, i);
    atomicMin(out + 2, -i);
    atomicInc(reinterpret_cast<unsigned*>(out + 3), 6);
    if (atomicCAS(out + 4, -1, 7) == -1) {
      atomicSub(out + 5, 1);
    }
    atomicAnd(out + 6, ~(1 << i % 8));
  };
  EXPECT_THAT(run({dim3(1000), dim3(100)}, kernel, 7),
              testing::ElementsAre(199999, 99999, -99999, 99999 % 7, 7, -2, -256));
  __half sum = 1.5F;
  EXPECT_EQ(static_cast<float>(atomicAdd(&sum, __half(2.0F))), 1.5F);
  EXPECT_EQ(static_cast<float>(sum), 3.5F);
  __half2 pair(sum, sum);
  atomicAdd(&pair, __floats2half2_rn(1, 2));
  EXPECT_EQ(__high2float(pair), 5.5F);
}

TEST_F(Fibers, MeetOnlyLanesWithTheSameMask) {
  const auto kernel = [](int* out) {
    const unsigned lane = threadIdx.x;
    int sum = static_cast<int>(lane);
    sum += __shfl_xor_sync(0x00010001U << lane % 16, sum, 16);
    sum += __shfl_xor_sync(0x3U << lane / 2 * 2, sum, 1);
    lane < 7 ? __syncwarp() : __syncwarp(0xffffffff);
    out[lane] = sum;
  };
  for (seed = 0; seed < 8; ++seed) {
    const std::vector<int> out = run({dim3(1), dim3(32)}, kernel, 32);
    for (int lane = 0; lane < 32; ++lane) {
      EXPECT_EQ(out[lane], lane % 16 / 2 * 8 + 34);
    }
  }
  const auto other_masks = [](int* /*out*/) { __syncwarp(threadIdx.x == 0 ? 0x3 : 0x7); };
  const auto other_kinds = [](int* out) {
    *out = threadIdx.x == 0 ? __any_sync(0x7, 1) : __shfl_sync(0x7, 1, 0);
  };
  for (void (*const faulty)(int*) : {+other_masks, +other_kinds}) {
    EXPECT_THAT([&] { run({dim3(1), dim3(3)}, faulty, 1); },
                ThrowsMessage<std::runtime_error>(HasSubstr("deadlock")));
  }
}

TEST_F(Fibers, FlushOnlyAtomicSumsOfFloatsInGlobalMemory) {
  const auto kernel = [](int* out) {
    __shared__ float fixed;
    const auto sum_in = [](float* place, float old, float value) {
      *place = old;
      atomicAdd(place, value);
      return __float_as_int(*place);
    };
    auto* const global = reinterpret_cast<float*>(out);
    out[1] = sum_in(global, FLT_MIN, FLT_TRUE_MIN);
    out[2] = sum_in(global, FLT_TRUE_MIN, FLT_MIN);
    out[3] = sum_in(global, FLT_MIN, -1.5F * FLT_MIN);
    out[4] = sum_in(&fixed, FLT_TRUE_MIN, FLT_TRUE_MIN);
    out[5] = sum_in(dynamic_shared<float>(), FLT_TRUE_MIN, FLT_TRUE_MIN);
    out[0] = 5;
    out[0] = __float_as_int(atomicAdd_block(global, 0));
  };
  EXPECT_THAT(run({dim3(1), dim3(1), 4}, kernel, 6),
              testing::ElementsAre(5, 1 << 23, 1 << 23, __float_as_int(-0.0F), 2, 2));
  float4 quad = {1, 0, 0, 0};
  atomicAdd(&quad, {1, FLT_TRUE_MIN, 0, 3});
  EXPECT_THAT((std::array{quad.x, quad.y, quad.w}), testing::ElementsAre(2, 0, 3));
  double wide = DBL_TRUE_MIN;
  atomicAdd(&wide, DBL_TRUE_MIN);
  EXPECT_EQ(wide, 2 * DBL_TRUE_MIN);
  __nv_bfloat16 narrow = 0x1p-130F;
  atomicAdd(&narrow, __nv_bfloat16(narrow));
  EXPECT_EQ(static_cast<float>(narrow), 0x1p-129F);
}

TEST_F(Fibers, RefuseAtomicsThatAGpuRefuses) {
  const auto in_shared = [](int* /*out*/) { atomicAdd(dynamic_shared<float2>(), {1, 2}); };
  EXPECT_THAT([&] { run({dim3(1), dim3(1), 8}, in_shared, 1); },
              ThrowsMessage<std::runtime_error>(HasSubstr("only in global memory")));
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  alignas(4) std::array<__half, 3> halves{};
  EXPECT_DEATH(atomicAdd(reinterpret_cast<__half2*>(&halves[1]), __half2{}),
               "fibers_test.cpp:.*misaligned address");
}

TEST(HostKernels, HaveTheLimitsOfCudasIntrinsics) {
  EXPECT_EQ(__fdividef(0x1p127F, 0x1p127F), 0);
  EXPECT_TRUE(std::isnan(__powf(-2, 2)));
  EXPECT_EQ(__powf(3, 2), 9);
  EXPECT_EQ(__float2int_rz(NAN), 0);
  EXPECT_EQ(__float2int_rd(-1.5F), -2);
  EXPECT_EQ(__float2uint_rz(-3), 0);
  EXPECT_EQ(__float2ll_rz(INFINITY), INT64_MAX);
}

TEST(HostKernels, CallTheOverloadsThatDeviceCodeDoes) {
  using namespace std;
  EXPECT_TRUE(::isinf(::exp(100.0F)));
  EXPECT_EQ(::abs(-0.5F), 0.5F);
  const float missing = NAN;
  EXPECT_EQ(max(missing, 0.0F), 0);
  EXPECT_EQ(__float2int_rn(1e20F), 2147483647);
}

TEST_F(Fibers, StartEachBlockWithPoisonedSharedMemory) {
  static thread_local int of_the_host = 5;
  const auto kernel = [](int* out) {
    __shared__ int fixed[3];
    out[blockIdx.x] = std::exchange(fixed[1], 4) + std::exchange(*dynamic_shared<int>(), 4);
  };
  EXPECT_THAT(run({dim3(9), dim3(1), 4}, kernel, 9), testing::Each(-2));
  EXPECT_EQ(of_the_host++, 5);
}

TEST_F(Fibers, TakeTurnsInAnOrderThatOnlyTheSeedDecides) {
  const auto kernel = [](int* out) {
    for (int round = 0; round < 2; ++round) {
      out[2 + round * 70 + threadIdx.x] = ++out[round];
      __syncthreads();
    }
  };
  std::set<std::pair<bool, bool>> orders;
  for (seed = 0; seed < 20; ++seed) {
    const std::vector<int> turns = run({dim3(1), dim3(70)}, kernel, 142);
    EXPECT_EQ(turns, run({dim3(1), dim3(70)}, kernel, 142));
    EXPECT_EQ(turns[1], 69);
    orders.emplace(turns[2] < turns[3], turns[72] < turns[72 + 69]);
  }
  EXPECT_EQ(orders.size(), 4);
}

TEST_F(Fibers, NameSlipsThatAGpuMayLetPass) {
  const auto expect = [&](void (*kernel)(int*), const char* text) {
    EXPECT_THAT([&] { run({dim3(1), dim3(64)}, kernel, 1); },
                ThrowsMessage<std::runtime_error>(HasSubstr(text)));
  };
  expect(
      [](int* /*out*/) {
        if (threadIdx.x < 10) {
          __syncthreads();
        }
      },
      "which 54 returned without reaching");
  expect([](int* /*out*/) { __syncthreads(threadIdx.x < 10 ? 1 : 2); },
         "different barriers, on lines");
  expect([](int* /*out*/) { *dynamic_shared<int>() = 0; }, "past the 0 bytes of dynamic shared");
  expect([](int* out) { *out = __shfl_sync(0xffff, 1, 0); }, "is not in the mask 0xffff");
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
        LaunchShape{dim3(1), dim3(33, 32)}, LaunchShape{dim3(1), dim3(1), (227 << 10) + 1}}) {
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
