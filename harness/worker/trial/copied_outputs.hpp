#pragma once

#include <cstring>

#include "harness/worker/devices/device.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// A case's first outputs in the host's memory, since later calls overwrite them on the device.
class CopiedOutputs final : public Outputs {
 public:
  CopiedOutputs(const Case& test, std::span<const Buffer> buffers,
                std::span<const void* const> copies, Device& device) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      Copy& copy =
          all_.emplace_back(Copy{copies[i], bytes_of(buffers[i].view.dtype), buffers[i].poison});
      if (const std::int64_t count = element_count(test.outputs[i].shape);
          copy.elements == nullptr && count > 0) {
        const auto* const fetched =
            static_cast<const std::byte*>(device.fetch(0, buffers[i].view, {0, count}));
        copy.own.assign(fetched, fetched + count * copy.width);
        copy.elements = copy.own.data();
      }
    }
  }

  const void* fetch(int /*thread*/, int output, const Box& box) override {
    Copy& copy = all_[output];
    const auto* const first = static_cast<const std::byte*>(copy.elements) + box.first * copy.width;
    if (box.runs == 1) {
      return first;
    }
    gathered_.resize(box.count() * copy.width);
    for (std::int64_t run = 0; run < box.runs; ++run) {
      std::memcpy(&gathered_[run * box.length * copy.width], first + run * box.pitch * copy.width,
                  box.length * copy.width);
    }
    return gathered_.data();
  }

  [[nodiscard]] std::optional<std::uint64_t> poison(int output) const override {
    return all_[output].poison;
  }

 private:
  struct Copy {
    const void* elements;
    std::int64_t width;
    std::optional<std::uint64_t> poison;
    std::vector<std::byte> own = {};
  };

  std::vector<Copy> all_;
  std::vector<std::byte> gathered_;
};

}  // namespace ulpfuzz
