// The options, budgets and code that have to stay the same for a run to be resumed.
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

/// A line for each. The corpus may have grown, as it does when a run or another shard ends.
std::vector<std::string> differences(const ResumeFingerprint& old, const ResumeFingerprint& now);

/// The cases of `corpus` that the old run had too, in its order. `now` is of `corpus`, and the
/// terms have no differences.
std::vector<StoredCase> corpus_as_it_was(const ResumeFingerprint& old, const ResumeFingerprint& now,
                                         const std::vector<StoredCase>& corpus);

}  // namespace ulpfuzz
