// CUDA's errors reach ulpfuzz only as text, through an exception of a framework or the last words
// of a process. This is the one place that reads that text for diagnosis.
#pragma once

#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// Returns what CUDA's wording says of a failure. A plugin that is built for the cpu device reports
/// a misaligned access in CUDA's words too.
Fact fact_in_message(const Verdict& failure);

}  // namespace ulpfuzz
