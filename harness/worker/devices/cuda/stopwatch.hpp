// Times the work of one call with events.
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
  /// What only a held call needs, made for the first of them.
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
