// Compares the failures that `[[known]]` entries cover with those of an earlier gate.
#pragma once

#include "reports/analysis/comparison.hpp"

namespace ulpfuzz {

/// Sets `change.grew`, with the case that shows it, if the known failures have got worse.
///
/// An entry that the old report did not have accepts the new failures that it covers. An entry that
/// the old report had accepts only the failures that there were then.
void compare_known_failures(ResultChange& change, const Report& old_report, const Report& report,
                            const Margins& margins);

}  // namespace ulpfuzz
