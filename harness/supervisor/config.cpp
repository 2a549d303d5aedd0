#include "harness/supervisor/config.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace ulpfuzz {

bool glob_names(const std::string& glob, const std::string& target) {
  const std::string op = target.substr(0, target.find('/'));
  return glob == target || fnmatch(glob.c_str(), target.c_str(), 0) == 0 ||
         fnmatch(glob.c_str(), op.c_str(), 0) == 0;
}

bool Scope::covers(const std::string& target, Dtype dtype) const {
  return (dtypes.empty() || std::ranges::count(dtypes, dtype) > 0) && glob_names(glob, target);
}

Budget Config::budget_for(const TargetInfo& target, Dtype dtype) const {
  Budget budget = target.budget;
  for (const BudgetEntry& entry : budgets) {
    if (entry.scope.covers(target.name, dtype)) {
      for (const auto& apply : entry.settings) {
        apply(budget);
      }
    }
  }
  return budget;
}

const KnownEntry* Config::expecting(const std::string& target, Dtype dtype, const std::string& line,
                                    const Verdict& failure, Cause cause) const {
  const auto entry = std::ranges::find_if(known, [&](const KnownEntry& one) {
    const bool names_case =
        one.case_glob == line || fnmatch(one.case_glob.c_str(), line.c_str(), 0) == 0;
    return one.scope.covers(target, dtype) &&
           one.symptom.value_or(failure.symptom) == failure.symptom &&
           one.cause.value_or(cause) == cause && names_case && failure.errors.ulp <= one.max_ulp;
  });
  return entry == known.end() ? nullptr : &*entry;
}

}  // namespace ulpfuzz
