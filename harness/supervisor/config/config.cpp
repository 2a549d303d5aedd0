#include "harness/supervisor/config/config.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include <fmt/format.h>
#include <fnmatch.h>

#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

bool names_case(const std::string& glob, const std::string& line) {
  return glob == line || fnmatch(glob.c_str(), line.c_str(), 0) == 0;
}

bool keeps_to(const ValueRange& values, const Case& test, Signature signature) {
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    if (!is_integer(test.inputs[i].dtype)) {
      signature.inputs[i].values = values;
    }
  }
  return Contents(signature).hold_in(test);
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

const KnownEntry* Config::expecting(const std::string& target, const Signature& signature,
                                    const Case& test, const Verdict& failure,
                                    const Ranking& ranking) const {
  const auto entry = std::ranges::find_if(known, [&](const KnownEntry& one) {
    return one.scope.covers(target, test.dtype()) &&
           one.symptom.value_or(failure.symptom) == failure.symptom &&
           one.cause.value_or(ranking.cause) == ranking.cause && one.severity <= ranking.severity &&
           failure.errors.ulp <= one.max_ulp && failure.errors.budget_used <= one.max_budget_used &&
           ranking.bits.value_or(INT_MAX) >= one.min_bits &&
           names_case(one.case_glob, to_line(test, signature)) &&
           !(one.values && keeps_to(*one.values, test, signature));
  });
  return entry == known.end() ? nullptr : &*entry;
}

// A baseline stores this text, so a key at its default is left out if it is newer than the others.
std::string failures_matched_by(const KnownEntry& entry) {
  std::string text = fmt::format(
      "symptom={} cause={} case={} max_ulp={}", entry.symptom ? name_of(*entry.symptom) : "*",
      entry.cause ? name_of(*entry.cause) : "*", entry.case_glob, entry.max_ulp);
  text +=
      entry.severity == Severity::wrong ? "" : fmt::format(" severity={}", name_of(entry.severity));
  text += std::isinf(entry.max_budget_used)
              ? ""
              : fmt::format(" max_budget_used={}", entry.max_budget_used);
  text += entry.min_bits == 0 ? "" : fmt::format(" min_bits={}", entry.min_bits);
  return text + (entry.values
                     ? fmt::format(" values={}..{}", entry.values->least, entry.values->most)
                     : "");
}

}  // namespace ulpfuzz
