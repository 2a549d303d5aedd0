// Adapts an imported case to a dtype, or to what one target supports.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Replaces the dtype in a case line. It edits the text, so that omitted keys get the defaults of
/// the new dtype when the line is parsed again.
std::string with_dtype(const std::string& line, Dtype dtype);

/// Gives the operands the dtypes of the target's mix, if the target supports the case's dtype only
/// as part of a mix.
Case in_own_mix(Case test, const TargetInfo& target);

/// Returns an equivalent case that the target supports, if there is one. Adjacent reduced axes are
/// merged, and a target that allocates its outputs chooses their layout. The case must have no
/// patches.
Case in_own_form(Case test, const TargetInfo& target, const Signature& signature);

}  // namespace ulpfuzz
