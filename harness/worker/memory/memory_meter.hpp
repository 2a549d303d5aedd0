// Reads how much memory is in use between cases.
#pragma once

#include "core/util/files.hpp"
#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

class MemoryMeter {
 public:
  MemoryMeter(const Device& device, WorkerStatus& worker_status);

  /// Takes only the readings that are due, so it is cheap enough to call after every case.
  std::optional<Footprint> glance();

  /// Takes both readings, after malloc has returned its free memory to the system.
  Footprint weigh();

  /// Also stores the reading in `WorkerStatus`, because no reading is possible after a CUDA fault.
  std::optional<std::int64_t> free_on_device();

 private:
  [[nodiscard]] std::optional<std::int64_t> used_on_host() const;

  const Device& device_;
  WorkerStatus& worker_status_;
  Descriptor statistics_;
  Clock::time_point host_due_;
  Clock::time_point device_due_;
};

}  // namespace ulpfuzz
