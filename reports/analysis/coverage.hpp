// Nothing passes by not running. Each result of a run or a gate records how many cases it had to
// judge. This file compares that with the cases that were judged. It reads only the report, so a
// run, a gate and a merge of shards all follow the same rule.
#pragma once

#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Returns one notice, of the level `no_verdict`, for each way in which results fell short.
std::vector<Notice> coverage_notices(const Report& report);

/// Whether `coverage_notices` made this notice.
bool is_coverage_notice(const Notice& notice);

/// Says why a result that is neither a pass nor a failure has no verdict.
std::string why_skipped(const Result& result);

}  // namespace ulpfuzz
