// The Markdown files, for a pull request or a job's summary.
#pragma once

#include <string>

#include "reports/render/view.hpp"

namespace ulpfuzz {

/// summary.md. It always fits the 65,536 characters of a comment on GitHub, and counts the entries
/// that it leaves out.
std::string report_markdown(const ReportView& view);

/// bench.md: the headline and the tables of benchmarks.
std::string bench_markdown(const ReportView& view);

}  // namespace ulpfuzz
