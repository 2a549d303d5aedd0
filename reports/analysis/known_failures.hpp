// Compares the failures that `[[known]]` entries cover with those of an earlier gate.
#pragma once

#include "reports/analysis/comparison.hpp"

namespace ulpfuzz {

/// One case that both reports judged.
struct CasePair {
  std::string_view line;
  double old_units = 0;
  double new_units = 0;
  bool passed_before = false;
};

/// Returns a case that shows known failures to have got worse, if they have. That is so if a case
/// that passed now fails by more than the margin, if the largest error has grown, or if clearly
/// more cases got worse than better. The first is left out where chance decides which cases fail.
std::optional<CasePair> worse_known_failure(const std::vector<CasePair>& pairs,
                                            const Margins& margins, bool varies);

/// Sets `change.grew`, with the case that shows it, if the known failures have got worse.
///
/// An entry that the old report did not have accepts the new failures that it covers. An entry that
/// the old report had accepts only the failures that there were then.
void compare_known_failures(ResultChange& change, const Report& old_report, const Report& report,
                            const Margins& margins);

}  // namespace ulpfuzz
