// Reads how much memory is in use between cases.
#pragma once

#include <ulpfuzz/files.hpp>

#include "harness/protocol/flight.hpp"
#include "harness/worker/device.hpp"

namespace ulpfuzz {

class Scales {
 public:
  Scales(const Device& device, Flight& flight);

  /// The readings that are due, if any.
  std::optional<Footprint> glance();

  /// Both, once the allocator has given back what it keeps for later.
  Footprint weigh();

  /// Also tells the flight recorder, since a context that has faulted can no longer be asked.
  std::optional<std::int64_t> free_on_device();

 private:
  [[nodiscard]] std::optional<std::int64_t> used_on_host() const;

  const Device& device_;
  Flight& flight_;
  Descriptor statistics_;
  Clock::time_point host_due_;
  Clock::time_point device_due_;
};

}  // namespace ulpfuzz
