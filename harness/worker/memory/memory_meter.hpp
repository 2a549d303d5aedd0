// Reads how much memory is in use between cases.
#pragma once

#include "core/util/files.hpp"
#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

class MemoryMeter {
 public:
  MemoryMeter(const Device& device, WorkerStatus& worker_status);

  /// The readings that are due, if any.
  std::optional<Footprint> glance();

  /// Both, once the allocator has given back what it keeps for later.
  Footprint weigh();

  /// Also tells the status page, since a context that has faulted can no longer be asked.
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
