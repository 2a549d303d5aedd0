// A report's benchmarks as tables of text, which each format lays out in its own way.
#pragma once

#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

using Cells = std::vector<std::string>;

/// The first column names a target, the last has remarks, and those between hold figures.
struct Table {
  struct Group {
    std::string line;  ///< The case that its rows share.
    std::vector<Cells> rows;
  };

  std::string title;
  Cells headings;
  std::vector<Group> groups;
};

/// Targets side by side; dtypes side by side; forward and backward summed. None is empty.
std::vector<Table> bench_tables(const Report& report);

}  // namespace ulpfuzz
