// What has changed between two reports.
#pragma once

#include <optional>
#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// How much worse errors and times may get, as fractions of their old values.
struct Margins {
  double error = 0.25;
  std::optional<double> slowdown;  ///< By default 0.1 on a GPU, and 1 on the cpu device.
};

/// Set `varies` if the target's output bits differ from call to call. That doubles the margin.
bool has_grown(double old_units, double new_units, const Margins& margins, bool varies);

/// Describes each way in which the new budget is looser, such as `slack from 4 to 16`.
std::vector<std::string> loosenings(const Budget& old, const Budget& now);

bool is_same_device(const RunRecord& a, const RunRecord& b);

/// Both benchmarks must come from the device of `run`.
TimingChange compare_timing(const Benchmark& old, const Benchmark& now, const RunRecord& run,
                            const Margins& margins);

Comparison compare(const Report& old, const Report& now, const Margins& margins);

}  // namespace ulpfuzz
