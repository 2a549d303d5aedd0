// The memory of a case's operands and workspace.
//
// Each buffer has a `Region` of its own, with unmapped addresses (fences) on both sides:
//
//     | fence | canaries | elements, with canaries in the gaps | canaries | fence |
//
// Memory is mapped in whole pages, so a buffer can touch only one fence at a time. An access into a
// fence faults at once. A stray write into the mapped rest changes a canary, which is checked after
// the call. Outputs and workspace start filled with poison, which shows elements that the target
// did not write. buffer.hpp chooses these bit patterns, and heap.hpp gives the same protection to
// memory that a framework allocates.
#pragma once

#include <memory>
#include <vector>

#include "core/case/case.hpp"
#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// A larger region is unmapped after its case, so that it does not take memory from later cases.
inline constexpr std::int64_t most_kept_bytes = std::int64_t{128} << 20;

/// Overwrites some buffers with garbage, stalls the stream, and queues their real contents behind
/// the stall. Work that does not wait for the stream reads the garbage, and its results are then
/// overwritten with poison.
void delay_operands(Device& device, std::span<const Buffer> buffers, double patience_seconds);

/// Regions are kept from case to case, so small cases map nothing.
class Arena {
 public:
  using Regions = std::vector<std::unique_ptr<Region>>;

  /// With `lender`, the arena borrows its regions from there, and cannot have more than those.
  Arena(Device& device, std::int64_t limit, Regions* lender = nullptr)
      : device_(device), limit_(limit), lender_(lender) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  [[nodiscard]] std::int64_t limit() const { return limit_; }
  [[nodiscard]] std::int64_t room() const { return limit_ - used_; }

  /// The bytes that a case's operands take.
  [[nodiscard]] std::int64_t bytes_for(const Case& test, std::int64_t alignment) const;

  /// Places and fills the inputs and then the outputs. An in-place output gets no buffer of its
  /// own, nor does any with `own_outputs`. Throws std::bad_alloc.
  void lay_out(const Case& test, std::span<const ValueSource> values, std::int64_t alignment,
               Round round, bool own_outputs = false, Cleared cleared = Cleared::nothing);

  /// The same in steps, for several calls on one case. The caller fills the `buffers`. Any thread
  /// may measure.
  void measure(const Case& test, std::int64_t alignment);
  void place_operands(const Case& test, std::span<const ValueSource> values, Round round,
                      bool own_outputs, Cleared cleared = Cleared::nothing);

  /// Adds a poisoned buffer. Throws std::bad_alloc.
  const Buffer& add_workspace(std::int64_t bytes);

  /// The size of each workspace buffer that has been added since the operands were laid out.
  [[nodiscard]] std::vector<std::int64_t> workspace_sizes() const;

  /// Keeps the inputs as they are, and lays out the outputs anew. Workspace of these sizes is
  /// mapped and poisoned in advance, so that a timed call does not pay for that. Throws
  /// std::bad_alloc.
  void renew(const Case& test, std::int64_t alignment, bool own_outputs,
             std::span<const std::int64_t> workspace);

  [[nodiscard]] std::span<const Buffer> buffers() const { return buffers_; }
  [[nodiscard]] const Buffer& buffer_of(const Case& test, const Operand& operand) const;

  /// Ends a case, and unmaps the regions that are larger than `most_kept_bytes`.
  void trim();

 private:
  Buffer& place(const std::string& name, const Measured& operand);
  void add_outputs(const Case& test, bool own_outputs);
  /// Removes all but the first `kept` buffers, and returns them in reverse order. They stay mapped.
  std::vector<Buffer> take_off(std::size_t kept);

  Device& device_;
  std::int64_t limit_;
  Regions* lender_;
  std::int64_t used_ = 0;
  Round round_ = Round::against_upper_fence;
  Cleared cleared_ = Cleared::nothing;
  Regions regions_;
  std::vector<Measured> measured_;  ///< The inputs, and then the outputs.
  std::vector<Buffer> buffers_;
  std::size_t operands_ = 0;   ///< The number of buffers before the workspace.
  std::vector<Buffer> ready_;  ///< Workspace that `renew` prepared, used from the back.
};

}  // namespace ulpfuzz
