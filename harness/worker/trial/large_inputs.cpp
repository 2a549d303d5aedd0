#include "harness/worker/trial/large_inputs.hpp"

#include <utility>

namespace ulpfuzz {
namespace {

/// Drawing a smaller input again takes less than the further wait for its checksum.
constexpr std::int64_t least_large_input = 1 << 25;

/// Only a buffer that may be written gets a checksum.
Buffer as_written(Buffer buffer) {
  buffer.written = true;
  return buffer;
}

}  // namespace

bool LargeInputs::is_large_input(const Buffer& buffer) const {
  return buffer.values != nullptr && !buffer.written && buffer.view.span >= least_large_input &&
         device_.has_streams();
}

void LargeInputs::fill(std::span<const Buffer> buffers) {
  std::vector<Buffer> needed;
  for (const Buffer& buffer : buffers) {
    const auto known = known_.find(buffer.values);
    if (known == known_.end() ||
        std::exchange(known->second.intact_at, nullptr) != buffer.view.data()) {
      needed.push_back(buffer);
    }
  }
  device_.fill(needed);
  for (const Buffer& buffer : needed) {
    if (is_large_input(buffer) && !known_.contains(buffer.values)) {
      const Buffer summed = as_written(buffer);
      known_[buffer.values] = {device_.inspect({&summed, 1}).front().checksum};
    }
  }
}

std::vector<Inspection> LargeInputs::inspect(std::span<const Buffer> buffers) {
  if (known_.empty()) {
    return device_.inspect(buffers);
  }
  std::vector<Buffer> summed;
  for (const Buffer& buffer : buffers) {
    summed.push_back(known_.contains(buffer.values) ? as_written(buffer) : buffer);
  }
  std::vector<Inspection> found = device_.inspect(summed);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (const auto known = known_.find(buffers[i].values); known != known_.end()) {
      if (found[i].checksum != known->second.checksum || found[i].canaries.count > 0) {
        return device_.inspect(buffers);
      }
      known->second.intact_at = buffers[i].view.data();
    }
  }
  return found;
}

}  // namespace ulpfuzz
