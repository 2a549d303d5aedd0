#include "harness/supervisor/config/config.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace ulpfuzz {
namespace {

bool names_case(const std::string& glob, const std::string& line) {
  return glob == line || fnmatch(glob.c_str(), line.c_str(), 0) == 0;
}

}  // namespace

bool glob_names(const std::string& glob, const std::string& target) {
  const std::string op = target.substr(0, target.find('/'));
  return glob == target || fnmatch(glob.c_str(), target.c_str(), 0) == 0 ||
         fnmatch(glob.c_str(), op.c_str(), 0) == 0;
}

bool Scope::covers(const std::string& target, Dtype dtype) const {
  return (dtypes.empty() || std::ranges::count(dtypes, dtype) > 0) && glob_names(glob, target);
}

Budget Config::budget_for(const std::string& target, Dtype dtype, Budget budget) const {
  for (const BudgetEntry& entry : budgets) {
    if (entry.scope.covers(target, dtype)) {
      for (const auto& apply : entry.settings) {
        apply(budget);
      }
    }
  }
  return budget;
}

bool Config::drops(const std::string& target, Dtype dtype, const std::string& line) const {
  return std::ranges::any_of(dropped, [&](const DroppedEntry& entry) {
    return entry.scope.covers(target, dtype) && names_case(entry.case_glob, line);
  });
}

const KnownEntry* Config::expecting(const std::string& target, Dtype dtype, const std::string& line,
                                    const Verdict& failure, Cause cause) const {
  const auto entry = std::ranges::find_if(known, [&](const KnownEntry& one) {
    return one.scope.covers(target, dtype) &&
           one.symptom.value_or(failure.symptom) == failure.symptom &&
           one.cause.value_or(cause) == cause && names_case(one.case_glob, line) &&
           failure.errors.ulp <= one.max_ulp;
  });
  return entry == known.end() ? nullptr : &*entry;
}

}  // namespace ulpfuzz
