#include <algorithm>

#include "harness/worker/devices/cuda/kernels.hpp"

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

/// The buffers of one launch, each of which gets a row of the grid.
template <int capacity>
struct Jobs {
  Contents of[capacity];
};

/// Most of a small buffer is canaries, which are handled in vectors: the first `before` of the
/// memory, and `after` of them from slot `end` on. The slots between go one by one.
struct Margins {
  std::int64_t before = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t after = 0;

  __host__ __device__ explicit Margins(const View& view) : end(view.slots) {
    const std::int64_t in_vector = sizeof(ulonglong2) / bytes_of(view.dtype);
    if (reinterpret_cast<std::uintptr_t>(view.memory) % sizeof(ulonglong2) == 0 &&
        view.slots % in_vector == 0) {
      before = view.lowest / in_vector;
      after = (view.slots - view.lowest - view.span) / in_vector;
      begin = before * in_vector;
      end -= after * in_vector;
    }
  }

  /// Which vector of the memory is number `i` of the margins.
  __device__ std::int64_t vector(const View& view, std::int64_t i) const {
    return i < before ? i : i - before + end * bytes_of(view.dtype) / sizeof(ulonglong2);
  }
};

__device__ std::uint64_t canaries_of(const Contents& contents) {
  std::uint64_t word = contents.canary;
  for (int bits = 8 * bytes_of(contents.view.dtype); bits < 64; bits *= 2) {
    word |= word << bits;
  }
  return word;
}

// The width is not a template's argument, since it differs between the buffers of a launch.
__device__ std::uint64_t load(const void* words, int width, std::int64_t i) {
  return width == 2   ? static_cast<const std::uint16_t*>(words)[i]
         : width == 4 ? static_cast<const std::uint32_t*>(words)[i]
         : width == 1 ? static_cast<const std::uint8_t*>(words)[i]
                      : static_cast<const std::uint64_t*>(words)[i];
}

__device__ void store(void* words, int width, std::int64_t i, std::uint64_t bits) {
  if (width == 2) {
    static_cast<std::uint16_t*>(words)[i] = bits;
  } else if (width == 4) {
    static_cast<std::uint32_t*>(words)[i] = bits;
  } else if (width == 1) {
    static_cast<std::uint8_t*>(words)[i] = bits;
  } else {
    static_cast<std::uint64_t*>(words)[i] = bits;
  }
}

template <int capacity>
__global__ void fill(const __grid_constant__ Jobs<capacity> jobs) {
  const Contents& contents = jobs.of[blockIdx.y];
  const View& view = contents.view;
  const Margins margins(view);
  const int width = bytes_of(view.dtype);
  const std::uint64_t canaries = canaries_of(contents);
  for_each_index(margins.before + margins.after, [&](std::int64_t i) {
    reinterpret_cast<ulonglong2*>(view.memory)[margins.vector(view, i)] = {canaries, canaries};
  });
  for_each_index(margins.end - margins.begin, [&](std::int64_t i) {
    const std::int64_t slot = margins.begin + i;
    store(view.memory, width, slot, bits_of_slot(contents, view.index_in(slot)));
  });
}

__device__ void note(Inspection::Damage& damage, std::int64_t slot) {
  ++damage.count;
  damage.first_slot = min(damage.first_slot, static_cast<unsigned long long>(slot));
}

__device__ void publish(Inspection::Damage& total, const Inspection::Damage& part) {
  if (part.count > 0) {
    atomicAdd(&total.count, part.count);
    atomicMin(&total.first_slot, part.first_slot);
  }
}

/// What this thread finds.
__device__ Inspection look_at(const Contents& contents) {
  const View& view = contents.view;
  const Margins margins(view);
  const int width = bytes_of(view.dtype);
  const std::uint64_t canaries = canaries_of(contents);
  Inspection part;
  for_each_index(margins.before + margins.after, [&](std::int64_t i) {
    const std::int64_t vector = margins.vector(view, i);
    const ulonglong2 found = reinterpret_cast<const ulonglong2*>(view.memory)[vector];
    if (found.x != canaries || found.y != canaries) {
      const std::int64_t in_vector = sizeof found / width;
      for (std::int64_t slot = vector * in_vector; slot < (vector + 1) * in_vector; ++slot) {
        if (load(view.memory, width, slot) != contents.canary) {
          note(part.canaries, slot);
        }
      }
    }
  });
  for_each_index(margins.end - margins.begin, [&](std::int64_t i) {
    const std::int64_t slot = margins.begin + i;
    const std::int64_t index = view.index_in(slot);
    const std::uint64_t found = load(view.memory, width, slot);
    if (index >= 0 && contents.written) {
      part.checksum += checksum_term(found, index);
      if (contents.copy != nullptr) {
        store(contents.copy, width, index, found);
      }
    } else if (found != bits_of_slot(contents, index)) {
      if (index < 0) {
        note(part.canaries, slot);
      } else {
        note(part.inputs, slot);
      }
    }
  });
  return part;
}

template <int capacity>
__global__ void inspect(const __grid_constant__ Jobs<capacity> jobs, Findings* gathered,
                        Findings* result) {
  Inspection part = look_at(jobs.of[blockIdx.y]);
  Inspection& total = gathered->of[blockIdx.y];
  publish(total.canaries, part.canaries);
  publish(total.inputs, part.inputs);
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    part.checksum += __shfl_down_sync(~0U, part.checksum, distance);
  }
  if (threadIdx.x % warpSize == 0 && part.checksum != 0) {
    atomicAdd(&total.checksum, part.checksum);
  }

  // The last block hands over the result, which saves a copy in each direction.
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0 && atomicAdd(&gathered->blocks_done, 1) + 1 == gridDim.x * gridDim.y) {
    __threadfence();
    *result = *gathered;
    *gathered = {};
  }
}

/// Calls `launch` with the grid and the least `Jobs` that holds the buffers, since the time of a
/// launch grows with its arguments.
template <int capacity = 1, class Launch>
void with_jobs(std::span<const Contents> buffers, Launch launch) {
  if constexpr (capacity < most_in_a_launch) {
    if (std::ssize(buffers) > capacity) {
      return with_jobs<2 * capacity>(buffers, launch);
    }
  }
  Jobs<capacity> jobs;
  dim3 grid(1, buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Margins margins(buffers[i].view);
    jobs.of[i] = buffers[i];
    // Drawing a value is slow, so a small buffer gets a thread for each.
    grid.x = std::max({grid.x, blocks_for(margins.before + margins.after),
                       blocks_for(4 * (margins.end - margins.begin))});
  }
  launch(grid, jobs);
}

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

void enqueue_fill(std::span<const Contents> buffers, cudaStream_t stream) {
  with_jobs(buffers,
            [&](dim3 grid, const auto& jobs) { fill<<<grid, block_threads, 0, stream>>>(jobs); });
}

void enqueue_inspection(std::span<const Contents> buffers, Findings* gathered, Findings* result,
                        cudaStream_t stream) {
  with_jobs(buffers, [&](dim3 grid, const auto& jobs) {
    inspect<<<grid, block_threads, 0, stream>>>(jobs, gathered, result);
  });
}

void enqueue_gather(const View& view, const Box& box, void* packed, cudaStream_t stream) {
  with_word_of(view.dtype, [&]<class Word>(Word) {
    gather<<<blocks_for(box.count()), block_threads, 0, stream>>>(view, box,
                                                                  static_cast<Word*>(packed));
  });
}

}  // namespace ulpfuzz
