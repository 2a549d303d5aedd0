// The cases of a run.
#pragma once

#include <cstdint>
#include <vector>

#include <ulpfuzz/target.hpp>

namespace ulpfuzz {

/// Two endless sequences of cases within a target's domain. Case `i` of either is a pure function
/// of the seed, the target, the dtype and `i`, and knows nothing of the machine.
class Plan {
 public:
  Plan(const TargetInfo& target, const Signature& signature, Dtype dtype, std::uint64_t seed)
      : target_(&target), signature_(&signature), dtype_(dtype), seed_(seed) {}

  /// Up to about 2^25 elements, and mostly a few thousand.
  [[nodiscard]] Case ordinary(std::int64_t i) const;

  /// On either side of 2^31 and 2^32: in elements, in bytes, and in stride times index.
  [[nodiscard]] Case large(std::int64_t i) const;

 private:
  const TargetInfo* target_;
  const Signature* signature_;
  Dtype dtype_;
  std::uint64_t seed_;
};

/// The target's dtypes in the order in which they should get large cases. The first of the first
/// passes 2^32 elements, and the others' first cases each try a different edge.
std::vector<Dtype> large_case_order(const TargetInfo& target);

}  // namespace ulpfuzz
