// Derives the exit code and the headline from a report.
#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/model/records.hpp"
#include "reports/render/spelling.hpp"

namespace ulpfuzz {
namespace {

std::int64_t cases_of(const Report& report) {
  std::int64_t cases = 0;
  for (const Result& result : report.results) {
    cases += result.cases;
  }
  return cases;
}

std::int64_t failing_findings_of(const Report& report) {
  return std::ranges::count_if(
      report.findings, [&](const Finding& found) { return fails_the_run(found, report.run); });
}

/// Returns `1 wrong, 2 imprecise`, of the new findings that fail the run or of those that do not.
std::string severities_of(const Report& report, bool failing) {
  std::vector<std::string> counts;
  for (const Severity severity : all_severities) {
    const auto count = std::ranges::count_if(report.findings, [&](const Finding& found) {
      return !found.known && found.severity == severity &&
             fails_the_run(found, report.run) == failing;
    });
    if (count > 0) {
      counts.push_back(fmt::format("{} {}", count, name_of(severity)));
    }
  }
  return fmt::format("{}", fmt::join(counts, ", "));
}

const Notice* first_notice(const Report& report, Level level) {
  const auto notice = std::ranges::find(report.notices, level, &Notice::level);
  return notice == report.notices.end() ? nullptr : &*notice;
}

/// Why a report with no new finding is still no pass; empty if it is one.
std::string_view doubt_of(const Report& report) {
  const auto has_skip = [&](std::string_view reason) {
    return std::ranges::any_of(
        report.results, [&](const Result& result) { return result.skips_for(reason) != nullptr; });
  };
  if (const Notice* const notice = first_notice(report, Level::no_verdict)) {
    return notice->text;
  }
  if (!report.run.complete) {
    return "the run was cut short";
  }
  if (has_skip(own_fault)) {
    return "ulpfuzz itself failed on a case";
  }
  if (has_skip(not_reached)) {
    return "the time ran out before every case was timed";
  }
  if (std::ranges::any_of(report.results, [](const Result& result) {
        return result.sweep && !result.sweep->is_complete();
      })) {
    return "the sweep did not judge every input";
  }
  if (cases_of(report) == 0) {
    return has_skip(not_judged) ? "no case was judged" : "no case could run";
  }
  const auto has_skips = [](const Result& result) { return !result.skipped.empty(); };
  if (report.run.mode == "replay" && std::ranges::any_of(report.results, has_skips)) {
    return "a case to replay was skipped";
  }
  const auto skipped = std::ranges::count(report.results, Outcome::skipped, &Result::verdict);
  return skipped == std::ssize(report.results) ? "every element was excused" : "";
}

/// A pass says nothing of the targets and variants that never ran, so the headline has to.
std::string untested_of(const Report& report) {
  std::map<std::string_view, std::int64_t> cases;
  bool lacks_variants = false;
  for (const Result& result : report.results) {
    cases[result.target] += result.cases;
    lacks_variants = lacks_variants || result.skips_for(untried_variant) != nullptr;
  }
  const auto untested = std::ranges::count(cases, 0, &decltype(cases)::value_type::second);
  const std::string variants = lacks_variants ? ", and some variants ran none" : "";
  return untested == 0
             ? variants
             : fmt::format(", but {} of {} targets {} none{}", untested, cases.size(),
                           report.run.mode == "bench" ? "were judged on" : "ran", variants);
}

/// Returns `3 cases skipped`, or nothing if no case was.
std::optional<std::string> skipped_cases_of(const Report& report) {
  std::int64_t count = 0;
  bool is_lower_bound = false;
  for (const Result& result : report.results) {
    for (const Skips& skips : result.skipped) {
      if (skips.reason != untried_variant) {
        count += skips.count;
        // A skip that names no case stands for all the remaining cases of its result.
        is_lower_bound = is_lower_bound || skips.first_case.empty();
      }
    }
  }
  if (count == 0) {
    return std::nullopt;
  }
  return fmt::format("{}{} skipped", is_lower_bound ? "at least " : "",
                     spell_counted(count, "case"));
}

/// Lists what a pass does not cover: skipped cases, faults that need a GPU or an index past 32
/// bits, and imported lines that were not mapped to any target.
std::string limits_of(const Report& report) {
  std::vector<std::string> limits;
  if (const std::optional<std::string> skipped = skipped_cases_of(report)) {
    limits.push_back(*skipped);
  }
  if (report.run.device == "cpu") {
    limits.emplace_back("no GPU");
  }
  std::map<std::string_view, bool> stayed_small;
  for (const Result& result : report.results) {
    if (result.cases > 0) {
      stayed_small.try_emplace(result.target, true).first->second &=
          result.largest_case_elements <= std::int64_t{1} << 31;
    }
  }
  const auto small = std::ranges::count(std::views::values(stayed_small), true);
  if (report.run.plan && small > 0) {
    limits.push_back("nothing past 2^31 elements" +
                     (small == std::ssize(stayed_small)
                          ? ""
                          : fmt::format(" for {} of {} targets", small, stayed_small.size())));
  }
  if (!report.unmapped.empty()) {
    limits.push_back(fmt::format("{} of --cases-from not mapped",
                                 spell_counted(std::ssize(report.unmapped), "line")));
  }
  return limits.empty() ? "" : fmt::format(" ({})", fmt::join(limits, ", "));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

Conclusion conclusion_of(const Report& report) {
  if (failing_findings_of(report) > 0 || first_notice(report, Level::failure) != nullptr) {
    return Conclusion::failed;
  }
  return doubt_of(report).empty() ? Conclusion::passed : Conclusion::no_verdict;
}

std::string headline_of(const Report& report) {
  const std::string cases = counted(cases_of(report), "case");
  const std::int64_t fresh = failing_findings_of(report);
  const std::int64_t known = std::ranges::count_if(
      report.findings, [](const Finding& found) { return found.known.has_value(); });
  std::string besides = fresh > 0 ? " (" + severities_of(report, true) + ")" : "";
  const std::string allowed = severities_of(report, false);
  besides += allowed.empty() ? "" : ", besides " + allowed + " that --fail-on allows";
  if (known > 0) {
    besides += (allowed.empty() ? ", besides " : ", and ") + counted(known, "known one");
  }
  const std::int64_t regressions =
      std::ranges::count(report.notices, Level::failure, &Notice::level);
  if (fresh + regressions > 0) {
    return fmt::format("FAILED: {}{}{} in {}{}", fresh > 0 ? counted(fresh, "finding") : "",
                       fresh > 0 && regressions > 0 ? " and " : "",
                       regressions > 0 ? counted(regressions, "regression") : "", cases, besides);
  }
  if (const std::string_view doubt = doubt_of(report); !doubt.empty()) {
    return fmt::format("NO VERDICT: {}", doubt.substr(0, doubt.find('\n')));
  }
  return fmt::format("PASSED: no finding in {}{}{}{}", cases, besides, untested_of(report),
                     limits_of(report));
}

}  // namespace ulpfuzz
