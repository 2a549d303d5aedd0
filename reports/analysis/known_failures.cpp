#include "reports/analysis/known_failures.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace ulpfuzz {
namespace {

/// The cases that both reports list, and that failed in either.
std::vector<CasePair> failures_in_common(const Result& old, const Result& now) {
  std::vector<CasePair> pairs;
  for (const auto suite : {&Result::suite, &Result::large_suite}) {
    std::map<std::string_view, std::pair<double, bool>> before;
    for (const auto list : {&Suite::passed, &Suite::failed}) {
      for (const ListedCase& one : old.*suite.*list) {
        before[one.line] = {one.units_used, list == &Suite::passed};
      }
    }
    for (const auto list : {&Suite::passed, &Suite::failed}) {
      for (const ListedCase& one : now.*suite.*list) {
        const auto same = before.find(one.line);
        if (same != before.end() && (list == &Suite::failed || !same->second.second)) {
          pairs.push_back({one.line, same->second.first, one.units_used, same->second.second});
        }
      }
    }
  }
  return pairs;
}

}  // namespace

std::optional<CasePair> worse_known_failure(const std::vector<CasePair>& pairs,
                                            const Margins& margins, bool varies) {
  std::vector<CasePair> worse;
  double better = 0;
  double old_largest = 0;
  for (const CasePair& pair : pairs) {
    if (has_grown(pair.old_units, pair.new_units, margins, varies)) {
      worse.push_back(pair);
    }
    better += has_grown(pair.new_units, pair.old_units, margins, varies) ? 1 : 0;
    old_largest = std::max(old_largest, std::isfinite(pair.old_units) ? pair.old_units : 0);
  }
  // If a change only reorders roundings, each case is as likely to get better as worse. The excess
  // of worse cases must be this many standard deviations beyond chance.
  constexpr double standard_deviations = 3;
  const auto count = static_cast<double>(worse.size());
  const bool most_are_worse = count - better > standard_deviations * std::sqrt(count + better);
  const auto shown = std::ranges::find_if(worse, [&](const CasePair& pair) {
    return most_are_worse || (!varies && (pair.passed_before ||
                                          has_grown(old_largest, pair.new_units, margins, varies)));
  });
  return shown == worse.end() ? std::nullopt : std::optional(*shown);
}

void compare_known_failures(ResultChange& change, const Report& old_report, const Report& report,
                            const Margins& margins) {
  const Result* const old = find_result(old_report, change.target, change.dtype);
  const Result* const now = find_result(report, change.target, change.dtype);
  if (change.grew || old == nullptr || standing_of(*now, report) == Standing::fail) {
    return;
  }
  const auto is_its = [&](const Finding& finding) {
    return finding.target == change.target && finding.dtype == change.dtype;
  };
  const auto is_of_a_new_entry = [&](const Finding& finding) {
    const auto has_same_entry = [&](const Finding& other) {
      return is_its(other) && other.known == finding.known;
    };
    const auto was_there = [&](const auto& entry) {
      return entry.second == finding.known && old->known_entries.contains(entry.first);
    };
    return is_its(finding) && std::ranges::none_of(now->known_entries, was_there) &&
           std::ranges::none_of(old_report.findings, has_same_entry);
  };
  std::vector<CasePair> pairs = failures_in_common(*old, *now);
  if (std::ranges::any_of(report.findings, is_of_a_new_entry)) {
    std::erase_if(pairs, std::mem_fn(&CasePair::passed_before));
  }
  const bool varies = old->unrepeatable_cases + now->unrepeatable_cases > 0;
  if (const std::optional<CasePair> worse = worse_known_failure(pairs, margins, varies)) {
    change.same_cases = change.grew = true;
    change.old_units = worse->old_units;
    change.new_units = worse->new_units;
    change.old_ulp = old->errors.ulp;
    change.new_ulp = now->errors.ulp;
    change.line = worse->line;
  }
}

}  // namespace ulpfuzz
