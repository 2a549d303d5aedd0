// The harness's own kernels. Each is only enqueued; the caller checks for errors.
#pragma once

#include <cuda_runtime_api.h>

#include "harness/worker/view.hpp"

namespace ulpfuzz {

/// A `Buffer` as a kernel's argument.
struct Contents {
  View view;
  ValueProgram program;
  bool has_values = false;
  bool written = false;
  std::uint64_t poison = 0;
  std::uint64_t canary = 0;
};

void enqueue_fill(const Contents& contents, cudaStream_t stream);

/// Adds to `result`, which is in device memory.
void enqueue_inspection(const Contents& contents, Inspection* result, cudaStream_t stream);

/// Takes about half a millisecond.
void enqueue_stall(cudaStream_t stream);

/// In pinned memory, where the host and the device both see it.
struct Gate {
  volatile int is_open;
  volatile int gave_up;
};

/// Keeps the stream waiting until the host opens the gate, or for `patience_seconds` at most.
void enqueue_gate(Gate* gate, double patience_seconds, cudaStream_t stream);

/// Reads `zeros` through the cache. Writing would leave lines for the next kernel to write back.
void enqueue_cache_sweep(void* zeros, std::int64_t bytes, cudaStream_t stream);

void enqueue_gather(const View& view, const Box& box, void* packed, cudaStream_t stream);

}  // namespace ulpfuzz
