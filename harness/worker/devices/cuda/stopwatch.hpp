// Times the work of one call with CUDA events.
//
// In a benchmark, the call is held. The L2 cache is flushed, and a gate kernel blocks every stream
// while the target queues its work. The gate opens once the target has returned, so the time that
// the host takes to launch kernels is not measured. A last event waits for all streams, which shows
// work that the target put on a stream of its own.
#pragma once

#include <optional>

#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/cuda/runtime.hpp"

namespace ulpfuzz {

class CudaStopwatch {
 public:
  explicit CudaStopwatch(std::int64_t cache_bytes) : cache_bytes_(cache_bytes) {}

  /// See `Device::hold_next_call`.
  void hold_next(double patience_seconds);
  void start(cudaStream_t stream);
  /// Waits for every stream.
  void stop();

  [[nodiscard]] Lap lap() const { return lap_; }

 private:
  /// The resources that only held calls need. The first held call creates them.
  struct Gear {
    explicit Gear(std::int64_t cache_bytes);

    std::int64_t sweep_bytes;
    DeviceMemory sweep;
    PinnedMemory gate;
    Event opened = new_event();
    Event everything = new_event();
    Event all_stopped = new_event();
  };

  [[nodiscard]] double seconds_until(const Event& event) const;

  cudaStream_t stream_ = nullptr;
  std::int64_t cache_bytes_;
  Event started_ = new_event();
  Event stopped_ = new_event();
  std::optional<Gear> gear_;
  std::optional<double> patience_seconds_;
  Clock::time_point called_;
  Lap lap_;
};

}  // namespace ulpfuzz
