// Budgets just above what a report measured.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

struct FittedBudgets {
  std::string text;  ///< TOML, with a comment for each result that gets no entry.
  int entries = 0;
};

/// No fitted budget is looser than the budget that its result ran under.
FittedBudgets fit_budgets(const Report& report);

}  // namespace ulpfuzz
