// The benchmarks' tables for a terminal, and as Markdown for a pull request.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Empty if the report has no benchmark.
std::string bench_text(const Report& report);

std::string bench_markdown(const Report& report);

}  // namespace ulpfuzz
