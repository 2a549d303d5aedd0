// What a Paddle call means in ulpfuzz's terms.
#pragma once

#include <optional>

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "harness/supervisor/cases/imports/call.hpp"

namespace ulpfuzz {

/// Returns a case line for the call's op, or for each op of its family, followed by lines for their
/// gradients. `retyped` replaces the dtype of the call's first tensor. Throws UsageError, with the
/// reason, if ulpfuzz has no equivalent.
std::vector<std::string> case_lines_of(const PaddleCall& call, std::optional<Dtype> retyped,
                                       const std::vector<Signature>& signatures);

}  // namespace ulpfuzz
