// The options, budgets and code that have to stay the same for a run to be resumed. A run writes
// its fingerprint at the start of its journal. `--resume` computes a new one, and compares the two.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/supervisor/cases/corpus.hpp"

namespace ulpfuzz {

struct ResumeFingerprint {
  std::map<std::string, std::string> settings;  ///< Named and spelled as a message shows them.
  std::map<std::string, std::string> budgets;   ///< A digest for each subject.
  std::vector<std::string> corpus;              ///< A digest of each case, in order.
};

ResumeFingerprint fingerprint_of(const Session& session, const RunRecord& run,
                                 const std::vector<TargetDtype>& subjects,
                                 const std::vector<StoredCase>& corpus);

/// Returns a line for each difference. New cases in the corpus are no difference, since a run or
/// another shard adds its findings there when it ends.
std::vector<std::string> differences(const ResumeFingerprint& old, const ResumeFingerprint& now);

/// Returns the cases of `corpus` that the old run had too, in the old run's order. `now` has to be
/// computed from `corpus`, and must have no differences from `old`.
std::vector<StoredCase> corpus_as_it_was(const ResumeFingerprint& old, const ResumeFingerprint& now,
                                         const std::vector<StoredCase>& corpus);

}  // namespace ulpfuzz
