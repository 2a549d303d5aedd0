// The files of `--cases-from`. docs/imports.md gives their formats.
#pragma once

#include <vector>

#include "harness/supervisor/cases/corpus.hpp"

namespace ulpfuzz {

struct Imported {
  /// The cases in the files' order. A case appears once for each selected target that supports its
  /// op and dtype.
  std::vector<StoredCase> cases;
  std::vector<Unmapped> unmapped;
};

/// Throws UsageError, naming the place, for a file that cannot be read.
Imported import_cases(const Session& session, const std::vector<const TargetInfo*>& selected);

}  // namespace ulpfuzz
