// What the device is to inspect after one call of a target, and what its findings mean.
#pragma once

#include "core/case/target.hpp"
#include "harness/worker/memory/arena.hpp"

namespace ulpfuzz {

class CallInspection {
 public:
  /// Appends the call's buffers to `buffers`, which may hold those of other calls too. Outputs that
  /// the target allocated have no canaries here, and are inspected only for their checksums.
  CallInspection(const TargetInfo& target, const Case& test, const Arena& arena,
                 std::span<const Buffer> outputs, bool will_be_judged,
                 std::vector<Buffer>& buffers);

  struct Result {
    std::optional<Verdict> damage;    ///< A canary or an input has changed.
    std::uint64_t checksum = 0;       ///< Of all outputs.
    std::vector<const void*> copies;  ///< Each output's `Inspection::copy`.
  };

  [[nodiscard]] Result result(std::span<const Buffer> buffers,
                              std::span<const Inspection> found) const;

 private:
  const TargetInfo& target_;
  std::size_t first_;
  std::size_t guarded_;
  std::vector<std::size_t> places_of_outputs_;
};

}  // namespace ulpfuzz
