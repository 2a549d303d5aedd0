// Resizes a case. An `axis` is an axis of the case's common shape, and a `place` is an index into
// `extents_of`. A result may be invalid or outside a domain, so check it with `is_runnable`.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

Case with_extent(Case test, const Signature& signature, int place, std::int64_t extent);

Case without_axis(Case test, const Signature& signature, int axis);

/// Joins `axis` and the next, and makes every operand contiguous.
Case with_axes_joined(Case test, const Signature& signature, int axis);

/// The largest extent up to `limit` that the target's `dims` allow at a place; their least if there
/// is none.
std::int64_t allowed_extent(const Case& test, const Signature& signature, const TargetInfo& target,
                            int place, std::int64_t limit);

/// Lowers each extent to one that the target's `dims` allow.
Case within_dims(Case test, const Signature& signature, const TargetInfo& target);

/// Halves the longest extent until the effort is at most `elements`, or none can be halved. It
/// leaves the extents at the places in `kept` as they are.
Case scaled_down(Case test, const Signature& signature, const TargetInfo& target,
                 std::int64_t elements, const Shape& kept = {});

std::optional<std::string> why_not_runnable(const Case& test, const Signature& signature,
                                            const TargetInfo& target);

inline bool is_runnable(const Case& test, const Signature& signature, const TargetInfo& target) {
  return !why_not_runnable(test, signature, target);
}

}  // namespace ulpfuzz
