// Puts operands and workspace into fenced regions.
#pragma once

#include <memory>
#include <vector>

#include "core/case/case.hpp"
#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// A region that maps more is not kept for the next case.
inline constexpr std::int64_t most_kept_bytes = std::int64_t{128} << 20;

/// Regions are kept from case to case, so small cases map nothing.
class Arena {
 public:
  Arena(Device& device, std::int64_t limit) : device_(device), limit_(limit) {}

  [[nodiscard]] std::int64_t limit() const { return limit_; }
  [[nodiscard]] std::int64_t room() const { return limit_ - used_; }

  /// The bytes that a case's operands take.
  [[nodiscard]] std::int64_t bytes_for(const Case& test, std::int64_t alignment) const;

  /// Places and fills the inputs and then the outputs. An in-place output gets no buffer of its
  /// own, nor does any with `own_outputs`. Throws std::bad_alloc.
  void lay_out(const Case& test, std::span<const ValueSource> values, std::int64_t alignment,
               Round round, bool own_outputs = false, Cleared cleared = Cleared::nothing);

  /// Spoils the operands, and has the stream fill them again after `Device::stall`. Work that does
  /// not wait for the stream reads spoilt inputs, and what it writes is poisoned again.
  void delay_operands(double patience_seconds);

  /// Adds a poisoned buffer. Throws std::bad_alloc.
  const Buffer& add_workspace(std::int64_t bytes);

  /// Of the workspace that has been added since the operands were laid out.
  [[nodiscard]] std::vector<std::int64_t> workspace_sizes() const;

  /// Keeps the inputs as they are, and lays out the outputs anew. Workspace of these sizes is
  /// mapped and poisoned ahead, so that a call which asks for the same can be timed. Throws
  /// std::bad_alloc.
  void renew(const Case& test, std::int64_t alignment, bool own_outputs,
             std::span<const std::int64_t> workspace);

  [[nodiscard]] std::span<const Buffer> buffers() const { return buffers_; }
  [[nodiscard]] const Buffer& buffer_of(const Case& test, const Operand& operand) const;

  /// Gives back what a large case took.
  void trim();

 private:
  Buffer& place(const Operand& operand, std::int64_t alignment);
  void add_outputs(const Case& test, std::int64_t alignment, bool own_outputs);
  /// Gives the buffers past the first `kept`, the last one first. They stay mapped.
  std::vector<Buffer> take_off(std::size_t kept);

  Device& device_;
  std::int64_t limit_;
  std::int64_t used_ = 0;
  Round round_ = Round::against_upper_fence;
  Cleared cleared_ = Cleared::nothing;
  std::vector<std::unique_ptr<Region>> regions_;
  std::vector<Buffer> buffers_;
  std::size_t operands_ = 0;   ///< The buffers before the workspace.
  std::vector<Buffer> ready_;  ///< The workspace that comes next is last.
};

}  // namespace ulpfuzz
