// What a Paddle call means in ulpfuzz's terms.
#pragma once

#include <optional>

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "harness/supervisor/cases/imports/call.hpp"

namespace ulpfuzz {

/// The case line of the call's op, or of each op of its family; then those of their gradients.
/// `retyped` replaces the dtype of its first tensor. Throws UsageError with the reason why there
/// is no equivalent.
std::vector<std::string> case_lines_of(const PaddleCall& call, std::optional<Dtype> retyped,
                                       const std::vector<Signature>& signatures);

}  // namespace ulpfuzz
