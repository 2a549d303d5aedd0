// Finds results that share memory with an input, or with an earlier result. Their values are right
// when the call returns, but a later write to the other tensor changes them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/case/target.hpp"
#include "harness/worker/devices/buffer.hpp"

namespace ulpfuzz {

class AliasCheck {
 public:
  AliasCheck(const TargetInfo& target, const Case& test) : target_(target), test_(test) {}

  /// Looks at the outputs of a call on the arena's `buffers`. `are_kept` says that the outputs will
  /// not be released before the next call, which then must not deliver the same memory.
  void add_call(std::span<const Buffer> outputs, std::span<const Buffer> buffers, bool are_kept);

  /// The first alias that neither the op nor the target's declaration allows.
  [[nodiscard]] const std::optional<Verdict>& failure() const { return failure_; }

 private:
  [[nodiscard]] bool may_be_view(const Operand& output, const std::string& input) const;

  const TargetInfo& target_;
  const Case& test_;
  std::vector<Buffer> kept_;
  std::optional<Verdict> failure_;
};

}  // namespace ulpfuzz
