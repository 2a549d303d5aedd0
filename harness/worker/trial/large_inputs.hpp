// Saves drawing a large input again and again, which takes a GPU several times as long as reading
// it.
//
// The input's checksum is taken before the first call. If it is the same after a call, the input is
// unchanged; otherwise it is compared element by element, as a small one always is.
#pragma once

#include <map>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

class LargeInputs {
 public:
  explicit LargeInputs(Device& device) : device_(device) {}

  /// Fills a call's buffers, but for large inputs that are unchanged and already in their places.
  void fill(std::span<const Buffer> buffers);

  /// As `Device::inspect`.
  std::vector<Inspection> inspect(std::span<const Buffer> buffers);

 private:
  struct Known {
    std::uint64_t checksum = 0;
    const void* intact_at = nullptr;  ///< Where the last inspection has found it unchanged.
  };

  [[nodiscard]] bool is_large_input(const Buffer& buffer) const;

  Device& device_;
  std::map<const ValueSource*, Known> known_;
};

}  // namespace ulpfuzz
