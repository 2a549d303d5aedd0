// Words the entries of ulpfuzz.toml that accept one finding, and as little else as can be.
#pragma once

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Returns each entry as TOML. The finding was made under the budget `measured`. A key that the
/// budget `now` has already is left out. An empty `reason` becomes a description of the finding.
std::vector<std::string> entries_accepting(const Finding& finding, const Budget& measured,
                                           const Budget& now, const std::string& reason);

}  // namespace ulpfuzz
