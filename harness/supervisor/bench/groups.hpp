// Plans a benchmark: which cases to time, and which targets to time on each case.
#pragma once

#include <vector>

#include "harness/supervisor/cases/corpus.hpp"

namespace ulpfuzz {

/// One target, or one of its variants, on one case.
struct BenchEntry {
  TargetDtype subject;
  Case test;
  bool judge;
  std::optional<Verdict> skip;  ///< Set if the target cannot run the case here.
};

/// Entries that are timed side by side. Their cases differ at most in the variant.
using BenchGroup = std::vector<BenchEntry>;

/// Returns the record of a measurement. `derive_figures` fills in the derived figures later.
Benchmark benchmark_of(const BenchEntry& entry, const Measurement& measurement);

/// The cases in `imported` must belong to selected targets. Throws UsageError if a case, a target
/// or an option would have no effect.
std::vector<BenchGroup> plan_groups(const Session& session,
                                    const std::vector<StoredCase>& imported = {});

}  // namespace ulpfuzz
