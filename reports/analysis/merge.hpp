// Joins the reports of a run's shards.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

struct Part {
  std::string name;              ///< As it was given.
  std::optional<Report> report;  ///< None if there is no such file.
};

/// Holds every finding of every part. Unless the parts are the shards of one run, each once and
/// complete, its notices say what is wrong and it has no verdict.
Report merge_shards(const std::vector<Part>& parts);

}  // namespace ulpfuzz
