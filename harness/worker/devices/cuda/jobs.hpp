// Brings the descriptions of buffers, and their lists of values, to the kernels of kernels.hpp.
#pragma once

#include "harness/worker/devices/cuda/kernels.hpp"
#include "harness/worker/devices/cuda/runtime.hpp"

namespace ulpfuzz {

/// Its lists of values are still those in the host's memory.
void describe(const Buffer& buffer, Contents& contents);

/// Pinned memory with a twin on the device. Nothing here waits for a stream that is stalled.
class Staging {
 public:
  /// Describes as many of the buffers as one launch takes, until the next call.
  std::span<Contents> take(std::span<const Buffer> buffers, cudaStream_t stream);

  /// Queues the copy of what the last `take` has staged.
  Jobs sent(std::span<const Contents> contents, cudaStream_t stream);

  /// Call it when the stream is idle.
  void reuse() { used_ = 0; }

 private:
  static constexpr std::size_t capacity = 8 << 20;

  /// Sets `numbers` to where they will be on the device.
  void stage(const double*& numbers, std::int64_t count);

  PinnedMemory pinned_ = pinned_memory(capacity);
  DeviceMemory twin_ = device_memory(capacity);
  std::size_t used_ = 0;
  std::size_t lists_from_ = 0;  ///< Of the last `take`.
};

}  // namespace ulpfuzz
