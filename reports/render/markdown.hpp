// summary.md, for a pull request or a job's summary.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Never longer than the 65,536 characters of a comment on GitHub. It counts what it leaves out.
std::string report_markdown(const Report& report);

}  // namespace ulpfuzz
