// What a reader has to know beside a benchmark's figures.
#pragma once

#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// A word or two for its verdict, unless that is a pass, and for each of its caveats.
std::string remarks_of(const Benchmark& benchmark);

/// Whether a cell of remarks says that the time beside it must not be trusted.
bool is_alarming(std::string_view cell);

/// Sentences on how the times were taken, and on each remark that the tables use.
std::vector<std::string> bench_notes(const Report& report);

}  // namespace ulpfuzz
