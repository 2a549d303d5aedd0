// The bodies of the page's sections. One that is empty is left out.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz::html {

std::string notices(const Report& report);
std::string findings(const Report& report);
std::string baseline(const Report& report);
std::string benchmarks(const Report& report);
std::string sweeps(const Report& report);
std::string results(const Report& report);
std::string untested(const Report& report);
std::string run_details(const RunRecord& run);

/// The figures behind the plots, as JSON. page/main.js describes them.
std::string plot_data(const Report& report);

}  // namespace ulpfuzz::html
