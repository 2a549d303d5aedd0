// Joins the reports of a run's shards.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

struct Part {
  std::string name;              ///< The path as the user gave it.
  std::optional<Report> report;  ///< None if there is no such file.
};

/// Returns a report with every finding of every part. If a shard is missing, repeated, incomplete
/// or from another run, the report has a notice that says so, and cannot pass.
Report merge_shards(const std::vector<Part>& parts);

}  // namespace ulpfuzz
