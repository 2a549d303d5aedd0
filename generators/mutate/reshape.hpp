// Resizes a case. An `axis` is an axis of the case's common shape, and a `place` is an index into
// `extents_of`. A result may be invalid or outside a domain, so check it with `is_runnable`.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

Case with_extent(Case test, const Signature& signature, int place, std::int64_t extent);

Case without_axis(Case test, const Signature& signature, int axis);

/// Joins `axis` and the next, and makes every operand contiguous.
Case with_axes_joined(Case test, const Signature& signature, int axis);

/// Halves the longest extent until the effort is at most `elements`, or none can be halved.
Case scaled_down(Case test, const Signature& signature, const TargetInfo& target,
                 std::int64_t elements);

std::optional<std::string> why_not_runnable(const Case& test, const Signature& signature,
                                            const TargetInfo& target);

inline bool is_runnable(const Case& test, const Signature& signature, const TargetInfo& target) {
  return !why_not_runnable(test, signature, target);
}

}  // namespace ulpfuzz
