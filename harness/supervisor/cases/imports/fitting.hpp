// Suits a case that was written for no target in particular to a dtype, or to one target.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

/// The line is to be read again, so that what it leaves out gets the defaults of the new dtype.
std::string with_dtype(const std::string& line, Dtype dtype);

/// For a target that takes the case's dtype only in a mix.
Case in_own_mix(Case test, const TargetInfo& target);

/// The same work in a form that the target takes, if there is one: with reduced axes that lie
/// side by side as one axis, and with the layout of outputs left to a target that allocates them.
/// The case must have no patches.
Case in_own_form(Case test, const TargetInfo& target, const Signature& signature);

}  // namespace ulpfuzz
