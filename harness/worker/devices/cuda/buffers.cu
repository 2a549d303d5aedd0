// The kernels that fill buffers and inspect them. Each buffer of a launch gets a row of the grid.
#include "harness/worker/devices/cuda/grid.cuh"
#include "harness/worker/devices/cuda/vectors.cuh"

namespace ulpfuzz {
namespace {

/// A smaller buffer gets a thread for each slot, which ends sooner.
constexpr std::int64_t least_slots_for_vectors = 1 << 20;
/// The rows of a launch with many buffers share about this many blocks.
constexpr unsigned blocks_for_many = 2048;

__device__ std::uint64_t bits_of_slot(const Contents& contents, std::int64_t index) {
  if (index < 0) {
    return contents.canary;
  }
  return contents.has_values ? bits_at(contents.program, index) : contents.poison;
}

/// How the slots of a buffer are handled:
///
///     | canaries | one by one | plain elements | one by one | canaries |
///     0          begin        body             tail         end        slots
///
/// The canaries, which are most of a small buffer, and the plain elements go in vectors.
struct Sections {
  std::int64_t begin = 0;
  std::int64_t body = 0;
  std::int64_t tail = 0;
  std::int64_t end = 0;
  std::int64_t slots = 0;
  int shift = 0;  ///< A vector has 2 to this power of slots.

  __host__ __device__ Sections(const Contents& contents, bool is_inspected)
      : end(contents.view.slots), slots(end) {
    const View& view = contents.view;
    const int width = bytes_of(view.dtype);
    shift = width == 1 ? 4 : (width == 2 ? 3 : (width == 4 ? 2 : 1));
    if (reinterpret_cast<std::uintptr_t>(view.memory) % sizeof(Vector) != 0) {
      return;
    }
    const auto down = [this](std::int64_t slot) { return slot >> shift << shift; };
    const std::int64_t last = (1 << shift) - 1;
    body = tail = begin = down(view.lowest);
    end = down(slots) == slots ? down(view.lowest + view.span + last) : slots;
    if (view.span >= least_slots_for_vectors && view.dense && width <= 4 &&
        contents.copy == nullptr && view.lowest % checksum_group == 0 &&
        ((is_inspected && contents.written) || has_plain_values(contents))) {
      body = down(view.lowest + last);
      tail = down(view.lowest + view.span);
    }
  }

  [[nodiscard]] __host__ __device__ std::int64_t canary_vectors() const {
    return (begin + slots - end) >> shift;
  }
  [[nodiscard]] __host__ __device__ std::int64_t plain_vectors() const {
    return (tail - body) >> shift;
  }
  [[nodiscard]] __host__ __device__ std::int64_t single_slots() const {
    return end - begin - (tail - body);
  }

  /// Which vector or slot of the memory is number `i` of its kind.
  __device__ std::int64_t canary_vector(std::int64_t i) const {
    return i < begin >> shift ? i : i + ((end - begin) >> shift);
  }
  __device__ std::int64_t single_slot(std::int64_t i) const {
    return begin + i < body ? begin + i : begin + i + (tail - body);
  }
};

__device__ Vector repeated(std::uint64_t word, Dtype dtype) {
  for (int bits = 8 * bytes_of(dtype); bits < 64; bits *= 2) {
    word |= word << bits;
  }
  return {word, word};
}

__device__ bool differ(const Vector& a, const Vector& b) { return a.x != b.x || a.y != b.y; }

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
struct JobsAsArguments {
  Contents of[capacity];
};

struct JobsInMemory {
  const Contents* of;
};

/// Copies the block's job to shared memory.
template <class Listed>
__device__ const Contents& own_job(const Listed& jobs) {
  __shared__ std::uint64_t words[sizeof(Contents) / sizeof(std::uint64_t)];
  for (unsigned i = threadIdx.x; i < sizeof(Contents) / sizeof(std::uint64_t); i += block_threads) {
    words[i] = reinterpret_cast<const std::uint64_t*>(&jobs.of[blockIdx.y])[i];
  }
  __syncthreads();
  return *reinterpret_cast<const Contents*>(words);
}

__device__ __noinline__ void fill_slots(const Contents& contents, std::int64_t first, int count) {
  const View& view = contents.view;
  for (std::int64_t slot = first; slot < first + count; ++slot) {
    store(view.memory, bytes_of(view.dtype), slot, bits_of_slot(contents, view.index_in(slot)));
  }
}

__device__ __noinline__ void fill_buffer(const Contents& contents) {
  const Sections sections(contents, false);
  auto* const vectors = reinterpret_cast<Vector*>(contents.view.memory);
  const Vector canaries = repeated(contents.canary, contents.view.dtype);
  for_each_index(sections.canary_vectors(),
                 [&](std::int64_t i) { vectors[sections.canary_vector(i)] = canaries; });
  for_each_index(sections.single_slots(),
                 [&](std::int64_t i) { fill_slots(contents, sections.single_slot(i), 1); });

  Vector* const body = vectors + (sections.body >> sections.shift);
  if (!contents.has_values) {
    const Vector poison = repeated(contents.poison, contents.view.dtype);
    for_each_index(sections.plain_vectors(), [&](std::int64_t i) { body[i] = poison; });
    return;
  }
  const PlainValues values(contents);
  const std::int64_t lowest = contents.view.lowest;
  for_each_index(sections.plain_vectors(), [&](std::int64_t i) {
    const std::int64_t slot = sections.body + (i << sections.shift);
    if (values.is_patched(slot - lowest, 1 << sections.shift)) {
      fill_slots(contents, slot, 1 << sections.shift);
    } else {
      body[i] = values.vector_at(slot - lowest);
    }
  });
}

template <class Listed>
__global__ void __launch_bounds__(block_threads, 4) fill(const __grid_constant__ Listed jobs) {
  fill_buffer(own_job(jobs));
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

__device__ __noinline__ void look_at_slots(const Contents& contents, std::int64_t first, int count,
                                           Inspection& part) {
  const View& view = contents.view;
  const int width = bytes_of(view.dtype);
  for (std::int64_t slot = first; slot < first + count; ++slot) {
    const std::int64_t index = view.index_in(slot);
    const std::uint64_t found = load(view.memory, width, slot);
    if (index >= 0 && contents.written) {
      part.checksum += checksum_term(found, index);
      if (contents.copy != nullptr) {
        store(contents.copy, width, index, found);
      }
    } else if (found != bits_of_slot(contents, index)) {
      note(index < 0 ? part.canaries : part.inputs, slot);
    }
  }
}

/// Adds what this thread finds.
__device__ __noinline__ void look_at(const Contents& contents, Inspection& part) {
  const Sections sections(contents, true);
  const int in_vector = 1 << sections.shift;
  const auto* const vectors = reinterpret_cast<const Vector*>(contents.view.memory);
  const Vector canaries = repeated(contents.canary, contents.view.dtype);
  // Several loads at a time, or else their latency is the limit.
  constexpr int together = 4;
  const std::int64_t all = sections.canary_vectors();
  const std::int64_t share = (all + together - 1) / together;
  for_each_index(share, [&](std::int64_t i) {
    bool is_damaged = false;
#pragma unroll
    for (int k = 0; k < together; ++k) {
      is_damaged |= differ(vectors[sections.canary_vector(min(i + k * share, all - 1))], canaries);
    }
    for (; is_damaged && i < all; i += share) {
      look_at_slots(contents, sections.canary_vector(i) << sections.shift, in_vector, part);
    }
  });
  for_each_index(sections.single_slots(), [&](std::int64_t i) {
    look_at_slots(contents, sections.single_slot(i), 1, part);
  });

  const Vector* const body = vectors + (sections.body >> sections.shift);
  const std::int64_t first = sections.body - contents.view.lowest;
  if (contents.written) {
    std::uint64_t sum = 0;
    for_each_index(sections.plain_vectors(), [&](std::int64_t i) {
      const std::int64_t index = first + (i << sections.shift);
      sum += in_vector == 8   ? checksum_of<std::uint16_t>(body[i], index)
             : in_vector == 4 ? checksum_of<std::uint32_t>(body[i], index)
                              : checksum_of<std::uint8_t>(body[i], index);
    });
    part.checksum += sum;
    return;
  }
  const PlainValues values(contents);
  const bool has_values = contents.has_values;
  for_each_index(sections.plain_vectors(), [&](std::int64_t i) {
    const std::int64_t index = first + (i << sections.shift);
    const Vector found = body[i];
    if (!has_values || differ(values.vector_at(index), found) ||
        values.is_patched(index, in_vector)) {
      look_at_slots(contents, sections.body + (i << sections.shift), in_vector, part);
    }
  });
}

template <class Listed>
__global__ void __launch_bounds__(block_threads, 4)
    inspect(const __grid_constant__ Listed jobs, Findings* gathered, Findings* result) {
  Inspection part;
  look_at(own_job(jobs), part);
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
  const bool is_last =
      threadIdx.x == 0 && atomicAdd(&gathered->blocks_done, 1) + 1 == gridDim.x * gridDim.y;
  if (__syncthreads_or(is_last) != 0) {
    __threadfence();
    for (unsigned job = threadIdx.x; job < gridDim.y; job += block_threads) {
      result->of[job] = gathered->of[job];
      gathered->of[job] = {};
    }
    if (is_last) {
      result->blocks_done = gathered->blocks_done;
      gathered->blocks_done = 0;
    }
  }
}

/// Calls `launch` with the grid and the jobs as an argument. That is as small as can be, since the
/// time of a launch grows with it.
template <class Launch>
void with_jobs(const Jobs& jobs, Launch launch) {
  dim3 grid(1, jobs.all.size());
  if (jobs.on_device != nullptr) {
    grid.x = divide_up(blocks_for_many, grid.y);
    return launch(grid, JobsInMemory{jobs.on_device});
  }
  for (const Contents& contents : jobs.all) {
    const Sections sections(contents, false);
    // Drawing a value is slow, so a small buffer gets a thread for each.
    grid.x = std::max({grid.x, blocks_for(sections.canary_vectors() + sections.plain_vectors()),
                       blocks_for(4 * sections.single_slots())});
  }
  const auto as = [&](auto listed) {
    std::ranges::copy(jobs.all, listed.of);
    launch(grid, listed);
  };
  grid.y <= 2 ? as(JobsAsArguments<2>()) : as(JobsAsArguments<most_as_arguments>());
}

}  // namespace

void enqueue_fill(const Jobs& jobs, cudaStream_t stream) {
  with_jobs(jobs, [&](dim3 grid, const auto& listed) {
    fill<<<grid, block_threads, 0, stream>>>(listed);
  });
}

void enqueue_inspection(const Jobs& jobs, Findings* gathered, Findings* result,
                        cudaStream_t stream) {
  with_jobs(jobs, [&](dim3 grid, const auto& listed) {
    inspect<<<grid, block_threads, 0, stream>>>(listed, gathered, result);
  });
}

}  // namespace ulpfuzz
