// report.html: one file, with no script and no network.
#pragma once

#include <string>

#include "reports/records.hpp"

namespace ulpfuzz {

std::string report_html(const Report& report);

}  // namespace ulpfuzz
