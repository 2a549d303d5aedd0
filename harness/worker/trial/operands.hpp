// A case's inputs and outputs as the oracles read them.
#pragma once

#include <vector>

#include "harness/worker/memory/arena.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// Recomputes inputs on the host, so that they never cross the bus.
class CaseInputs final : public Inputs {
 public:
  explicit CaseInputs(const Case& test) {
    for (const Operand& input : test.inputs) {
      sources_.emplace_back(test, input);
    }
  }

  [[nodiscard]] std::span<const ValueSource> sources() const { return sources_; }

  void read(int input, std::span<const std::int64_t> indices, double* values) const override {
    sources_[input].read(indices, values);
  }
  void read(int input, std::span<const std::int64_t> indices, std::int64_t* values) const override {
    sources_[input].read(indices, values);
  }
  bool read_at_once(int input, const Box& box, double* values) const override {
    return sources_[input].read_plain(box, values);
  }

 private:
  std::vector<ValueSource> sources_;
};

class DeviceOutputs final : public Outputs {
 public:
  /// `copies` is empty, or has each buffer's `Inspection::copy`.
  DeviceOutputs(std::span<const Buffer> buffers, Device& device,
                std::span<const void* const> copies = {})
      : buffers_(buffers), device_(device), copies_(copies) {}

  const void* fetch(int thread, int output, const Box& box) override {
    if (!copies_.empty() && copies_[output] != nullptr && box.runs == 1) {
      return static_cast<const std::byte*>(copies_[output]) +
             box.first * bytes_of(buffers_[output].view.dtype);
    }
    return device_.fetch(thread, buffers_[output].view, box);
  }
  [[nodiscard]] std::optional<std::uint64_t> poison(int output) const override {
    return buffers_[output].poison;
  }

 private:
  std::span<const Buffer> buffers_;
  Device& device_;
  std::span<const void* const> copies_;
};

}  // namespace ulpfuzz
