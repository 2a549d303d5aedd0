// The harness's own kernels. Each is only enqueued; the caller checks for errors.
#pragma once

#include <span>

#include <cuda_runtime_api.h>

#include "harness/worker/devices/view.hpp"

namespace ulpfuzz {

/// A `Buffer` as a kernel's argument.
struct Contents {
  View view;
  ValueProgram program;
  bool has_values = false;
  bool written = false;
  std::uint64_t poison = 0;
  std::uint64_t canary = 0;
  void* copy = nullptr;  ///< Where an inspection packs the elements of a written view, if anywhere.
};

/// A launch costs more than a small buffer's work, so one takes up to this many.
inline constexpr int most_in_a_launch = 512;
/// So many go in a launch's arguments, which saves a copy.
inline constexpr int most_as_arguments = 4;

struct Jobs {
  std::span<const Contents> all;
  const Contents* on_device = nullptr;  ///< The same, if there are more than `most_as_arguments`.
};

void enqueue_fill(const Jobs& jobs, cudaStream_t stream);

/// What the blocks of an inspection have found so far.
struct Findings {
  Inspection of[most_in_a_launch];
  unsigned blocks_done = 0;
};

/// `gathered` is scratch space in device memory. It must start default-initialised, and the kernel
/// resets it. `result` is in pinned memory.
void enqueue_inspection(const Jobs& jobs, Findings* gathered, Findings* result,
                        cudaStream_t stream);

/// In pinned memory, where the host and the device both see it.
struct Gate {
  volatile int is_open;
  volatile int gave_up;
};

/// Keeps the stream waiting until the host opens the gate, or for `patience_seconds` at most,
/// and then for `delay_seconds` more.
void enqueue_gate(Gate* gate, double patience_seconds, double delay_seconds, cudaStream_t stream);

/// Reads `zeros` through the cache. Writing would leave lines for the next kernel to write back.
void enqueue_cache_sweep(void* zeros, std::int64_t bytes, cudaStream_t stream);

void enqueue_gather(const View& view, const Box& box, void* packed, cudaStream_t stream);

}  // namespace ulpfuzz
