// Lays out the parts of a view as HTML. The style sheets and scripts in page/ rely on the class
// names used here.
#pragma once

#include "reports/render/html/markup.hpp"
#include "reports/render/view.hpp"

namespace ulpfuzz::html {

Html header(const RunView& run);

// Each returns the body of a section, which is empty if there is nothing to show.
Html notices(const ReportView& view);
Html findings(const ReportView& view);
Html comparison(const ReportView& view);
Html benchmarks(const ReportView& view);
Html sweeps(const ReportView& view);
Html results(const ReportView& view);
Html untested(const ReportView& view);
Html run_details(const ReportView& view);

}  // namespace ulpfuzz::html
