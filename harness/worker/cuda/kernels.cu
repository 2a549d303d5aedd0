#include <algorithm>

#include "harness/worker/cuda/kernels.hpp"

namespace ulpfuzz {
namespace {

constexpr int block_threads = 256;
constexpr std::int64_t most_blocks = 4096;

unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>(std::min(divide_up(count, 4 * block_threads), most_blocks));
}

template <class Body>
__device__ void for_each_index(std::int64_t count, Body body) {
  const std::int64_t step = std::int64_t{gridDim.x} * block_threads;
  for (std::int64_t i = blockIdx.x * block_threads + threadIdx.x; i < count; i += step) {
    body(i);
  }
}

__device__ std::uint64_t bits_of_slot(const Contents& contents, std::int64_t index) {
  if (index < 0) {
    return contents.canary;
  }
  return contents.has_values ? bits_at(contents.program, index) : contents.poison;
}

template <class Word>
__global__ void fill(const __grid_constant__ Contents contents) {
  Word* const slots = reinterpret_cast<Word*>(contents.view.memory);
  for_each_index(contents.view.slots, [&](std::int64_t slot) {
    slots[slot] = static_cast<Word>(bits_of_slot(contents, contents.view.index_in(slot)));
  });
}

__device__ void note(Inspection::Damage& damage, std::int64_t slot) {
  damage.first_slot = damage.count++ == 0 ? slot : damage.first_slot;
}

__device__ void publish(Inspection::Damage& total, const Inspection::Damage& part) {
  if (part.count > 0) {
    atomicAdd(&total.count, part.count);
    atomicMin(&total.first_slot, part.first_slot);
  }
}

template <class Word>
__global__ void inspect(const __grid_constant__ Contents contents, Inspection* result) {
  const Word* const slots = reinterpret_cast<const Word*>(contents.view.memory);
  Inspection part;
  for_each_index(contents.view.slots, [&](std::int64_t slot) {
    const std::int64_t index = contents.view.index_in(slot);
    if (index >= 0 && contents.written) {
      part.checksum += checksum_term(slots[slot], index);
    } else if (slots[slot] != static_cast<Word>(bits_of_slot(contents, index))) {
      if (index < 0) {
        note(part.canaries, slot);
      } else {
        note(part.inputs, slot);
      }
    }
  });
  publish(result->canaries, part.canaries);
  publish(result->inputs, part.inputs);
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    part.checksum += __shfl_down_sync(~0U, part.checksum, distance);
  }
  if (threadIdx.x % warpSize == 0 && part.checksum != 0) {
    atomicAdd(&result->checksum, part.checksum);
  }
}

template <class Word>
__global__ void gather(const __grid_constant__ View view, Box box, Word* packed) {
  const Word* const data = reinterpret_cast<const Word*>(view.memory) + view.origin;
  for_each_index(box.count(),
                 [&](std::int64_t i) { packed[i] = data[view.offsets(box.index(i))]; });
}

__global__ void stall() {
  constexpr long long cycles = 1'000'000;
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void wait_at(Gate* gate, std::uint64_t patience_nanoseconds) {
  for (const std::uint64_t start = nanoseconds_now(); gate->is_open == 0;) {
    if (nanoseconds_now() - start > patience_nanoseconds) {
      gate->gave_up = 1;
      return;
    }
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

void enqueue_gate(Gate* gate, double patience_seconds, cudaStream_t stream) {
  wait_at<<<1, 1, 0, stream>>>(gate, static_cast<std::uint64_t>(patience_seconds * 1e9));
}

void enqueue_cache_sweep(void* zeros, std::int64_t bytes, cudaStream_t stream) {
  const std::int64_t count = bytes / sizeof(uint4);
  sweep<<<blocks_for(count), block_threads, 0, stream>>>(static_cast<uint4*>(zeros), count);
}

void enqueue_stall(cudaStream_t stream) { stall<<<1, 1, 0, stream>>>(); }

void enqueue_fill(const Contents& contents, cudaStream_t stream) {
  with_word_of(contents.view.dtype, [&]<class Word>(Word) {
    fill<Word><<<blocks_for(contents.view.slots), block_threads, 0, stream>>>(contents);
  });
}

void enqueue_inspection(const Contents& contents, Inspection* result, cudaStream_t stream) {
  with_word_of(contents.view.dtype, [&]<class Word>(Word) {
    inspect<Word><<<blocks_for(contents.view.slots), block_threads, 0, stream>>>(contents, result);
  });
}

void enqueue_gather(const View& view, const Box& box, void* packed, cudaStream_t stream) {
  with_word_of(view.dtype, [&]<class Word>(Word) {
    gather<<<blocks_for(box.count()), block_threads, 0, stream>>>(view, box,
                                                                  static_cast<Word*>(packed));
  });
}

}  // namespace ulpfuzz
