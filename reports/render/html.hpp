// report.html: one file that asks nothing of a network. Only its plots need JavaScript.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

std::string report_html(const Report& report);

}  // namespace ulpfuzz
