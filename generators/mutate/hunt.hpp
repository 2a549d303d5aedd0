// The search for the worst error: it keeps the cases that used the most units, and mutates them.
#pragma once

#include <optional>
#include <vector>

#include "core/case/target.hpp"
#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// The hunt has its own random stream, so it does not change the planned cases.
class Hunt {
 public:
  /// The hunt neither keeps nor returns a case whose effort exceeds `most_effort`.
  Hunt(const TargetInfo& target, const Signature& signature, std::uint64_t seed,
       std::int64_t most_effort)
      : target_(&target), signature_(&signature), seed_(seed), most_effort_(most_effort) {}

  /// Keeps a case if its error is among the worst so far. After the first inaccurate one, the next
  /// mutant has a long line of equal terms, on which a narrow value stalls or overflows.
  void offer(const Case& test, const Verdict& verdict);

  /// False while no case has had an error beyond the rounding of its output.
  [[nodiscard]] bool has_leads() const { return !leads_.empty(); }

  /// Returns a mutant of a kept case, within the target's domain and the values that the op allows.
  /// Requires `has_leads()`.
  Case next();

  struct Lead {
    Case test;
    double units = 0;
    std::optional<Element> worst;
  };

 private:
  const TargetInfo* target_;
  const Signature* signature_;
  std::uint64_t seed_;
  std::int64_t most_effort_;
  std::uint64_t given_ = 0;
  std::vector<Lead> leads_;  ///< The worst first.
  bool has_failed_ = false;
  std::optional<Case> stretched_;  ///< Until it is given out.
};

}  // namespace ulpfuzz
