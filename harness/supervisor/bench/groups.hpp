// What a benchmark is to time: the cases, and the targets that meet on each.
#pragma once

#include <vector>

#include "harness/supervisor/cases/corpus.hpp"

namespace ulpfuzz {

/// One target, or one of its variants, on one case.
struct BenchEntry {
  TargetDtype subject;
  Case test;
  bool judge;
  std::optional<Verdict> skip;  ///< If it cannot run here.
};

/// Their cases differ at most in the variant.
using BenchGroup = std::vector<BenchEntry>;

/// Without the figures that `derive_figures` sets.
Benchmark benchmark_of(const BenchEntry& entry, const Measurement& measurement);

/// `imported` are of selected targets. Throws UsageError for a case, a target or an option that
/// would have no effect.
std::vector<BenchGroup> plan_groups(const Session& session,
                                    const std::vector<StoredCase>& imported = {});

}  // namespace ulpfuzz
