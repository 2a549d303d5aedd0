#include "harness/worker/devices/cuda/grid.cuh"
#include "harness/worker/devices/cuda/kernels.hpp"

namespace ulpfuzz {
namespace {

template <class Word>
__global__ void gather(const __grid_constant__ View view, Box box, Word* packed) {
  const Word* const data = reinterpret_cast<const Word*>(view.memory) + view.origin;
  for_each_index(box.count(),
                 [&](std::int64_t i) { packed[i] = data[view.offsets(box.index(i))]; });
}

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void wait_at(Gate* gate, std::uint64_t patience_nanoseconds,
                        std::uint64_t delay_nanoseconds) {
  for (const std::uint64_t start = nanoseconds_now(); gate->is_open == 0;) {
    if (nanoseconds_now() - start > patience_nanoseconds) {
      gate->gave_up = 1;
      break;
    }
  }
  for (const std::uint64_t start = nanoseconds_now();
       nanoseconds_now() - start < delay_nanoseconds;) {
  }
}

__global__ void sweep(uint4* zeros, std::int64_t count) {
  unsigned seen = 0;
  for_each_index(count, [&](std::int64_t i) {
    const uint4 words = __ldcg(zeros + i);
    seen |= words.x | words.y | words.z | words.w;
  });
  if (seen != 0) {  // Never, but the compiler cannot know, and so keeps the loads.
    zeros->x = seen;
  }
}

}  // namespace

void enqueue_gate(Gate* gate, double patience_seconds, double delay_seconds, cudaStream_t stream) {
  wait_at<<<1, 1, 0, stream>>>(gate, static_cast<std::uint64_t>(patience_seconds * 1e9),
                               static_cast<std::uint64_t>(delay_seconds * 1e9));
}

void enqueue_cache_sweep(void* zeros, std::int64_t bytes, cudaStream_t stream) {
  const std::int64_t count = bytes / sizeof(uint4);
  sweep<<<blocks_for(count), block_threads, 0, stream>>>(static_cast<uint4*>(zeros), count);
}

void enqueue_gather(const View& view, const Box& box, void* packed, cudaStream_t stream) {
  with_word_of(view.dtype, [&]<class Word>(Word) {
    gather<<<blocks_for(box.count()), block_threads, 0, stream>>>(view, box,
                                                                  static_cast<Word*>(packed));
  });
}

}  // namespace ulpfuzz
