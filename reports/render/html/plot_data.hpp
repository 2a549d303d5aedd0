// The numbers behind the page's plots. They are a small part of report.json, with fewer digits, so
// that a page of 500 results still loads quickly.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz::html {

/// Returns JSON, whose keys page/main.js describes.
std::string plot_data(const Report& report);

}  // namespace ulpfuzz::html
