// The cases of a run.
#pragma once

#include <cstdint>
#include <vector>

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Which replacement of a refused case is meant. All zeros is the case itself.
struct Redraw {
  std::int64_t values = 0;
  std::int64_t shape = 0;  ///< Only for a target with `max_shapes`; otherwise `values` decides.
};

/// Two endless sequences of cases within a target's domain. Case `i` of either is a pure function
/// of the seed, the target, the dtype and `i`, and knows nothing of the machine. So are the
/// cases that replace it if the target refuses it; they have the same variant.
class Plan {
 public:
  Plan(const TargetInfo& target, const Signature& signature, Dtype dtype, std::uint64_t seed)
      : target_(&target), signature_(&signature), dtype_(dtype), seed_(seed) {}

  /// Up to about 2^25 elements, and mostly a few thousand.
  [[nodiscard]] Case ordinary(std::int64_t i) const { return redrawn_ordinary(i, {}); }
  [[nodiscard]] Case redrawn_ordinary(std::int64_t i, Redraw redraw) const;

  /// Under `max_shapes`, ordinary cases with the same number share their shape and their variant.
  [[nodiscard]] std::int64_t shape_number(std::int64_t i) const;

  /// On either side of 2^31 and 2^32: in elements, in bytes, and in stride times index.
  [[nodiscard]] Case large(std::int64_t i) const { return redrawn_large(i, {}); }
  [[nodiscard]] Case redrawn_large(std::int64_t i, Redraw redraw) const;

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
