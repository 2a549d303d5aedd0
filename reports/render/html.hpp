// report.html: a single file that needs no network. Its text can be read without JavaScript.
#pragma once

#include <string>

#include "reports/render/view.hpp"

namespace ulpfuzz {

/// `report` is the one that the view was made from. Only the plots read it.
std::string report_html(const ReportView& view, const Report& report);

}  // namespace ulpfuzz
