#include "reports/records.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

namespace ulpfuzz {
namespace {

void add_skip(std::vector<Skips>& skipped, const std::string& line, const Verdict& outcome) {
  auto same = std::ranges::find(skipped, outcome.reason, &Skips::reason);
  if (same == skipped.end()) {
    same = skipped.insert(same, {outcome.reason, 0, line, outcome.detail});
  }
  ++same->count;
}

void add_timing(std::vector<SizeTiming>& timings, std::int64_t elements, double seconds) {
  const auto power_of_four = [](const SizeTiming& timing) {
    return (std::bit_width(static_cast<std::uint64_t>(timing.elements)) - 1) / 2;
  };
  const SizeTiming fresh{0, elements, seconds};
  auto same = std::ranges::lower_bound(timings, power_of_four(fresh), {}, power_of_four);
  if (same == timings.end() || power_of_four(*same) != power_of_four(fresh)) {
    same = timings.insert(same, fresh);
  } else if (seconds * double(same->elements) < same->target_seconds * double(elements)) {
    *same = {same->cases, elements, seconds};
  }
  ++same->cases;
}

std::int64_t cases_of(const Report& report) {
  std::int64_t cases = 0;
  for (const Result& result : report.results) {
    cases += result.cases;
  }
  return cases;
}

std::int64_t new_findings_of(const Report& report) {
  return std::ranges::count_if(report.findings, [](const Finding& found) { return !found.known; });
}

/// Why a report with no new finding is still no pass; empty if it is one.
std::string_view doubt_of(const Report& report) {
  const auto has_skip = [&](std::string_view reason) {
    return std::ranges::any_of(report.results, [&](const Result& result) {
      return std::ranges::count(result.skipped, reason, &Skips::reason) > 0;
    });
  };
  if (!report.run.complete) {
    return "the run was cut short";
  }
  if (has_skip(own_fault)) {
    return "ulpfuzz itself failed on a case";
  }
  if (has_skip(not_reached)) {
    return "the time ran out before every case was timed";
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
    lacks_variants =
        lacks_variants || std::ranges::count(result.skipped, untried_variant, &Skips::reason) > 0;
  }
  const auto untested = std::ranges::count(cases, 0, &decltype(cases)::value_type::second);
  const std::string variants = lacks_variants ? ", and some variants ran none" : "";
  return untested == 0
             ? variants
             : fmt::format(", but {} of {} targets {} none{}", untested, cases.size(),
                           report.run.mode == "bench" ? "were judged on" : "ran", variants);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

void Result::add(const std::string& line, std::int64_t elements, const Verdict& outcome) {
  if (outcome.outcome == Outcome::skipped) {
    add_skip(skipped, line, outcome);
    return;
  }
  const bool failed = outcome.outcome == Outcome::fail;
  if (cases == 0 || outcome.errors.budget_used > errors.budget_used ||
      (failed && failed_cases == 0)) {
    worst_case = line;
    worst_element = outcome.worst;
  }
  if (cases == 0 || elements > largest_case_elements) {
    largest_case_elements = elements;
    largest_case = line;
    timings.largest_case_target_seconds = outcome.target_seconds;
  }
  ++cases;
  failed_cases += failed ? 1 : 0;
  unrepeatable_cases += outcome.repeatable ? 0 : 1;
  unfenced_cases += outcome.unfenced ? 1 : 0;
  counts += outcome.counts;
  const bool only_excused = counts.checked == 0 && counts.excused > 0;
  verdict = failed_cases > 0 ? Outcome::fail : (only_excused ? Outcome::skipped : Outcome::pass);
  errors = largest_of(errors, outcome.errors);
  max_relative_diff = std::max(max_relative_diff, outcome.relative_diff);
  timings.target_seconds += outcome.target_seconds;
  timings.total_seconds += outcome.total_seconds;
  if (!failed && elements > 0) {
    add_timing(timings.by_size, elements, outcome.target_seconds);
  }
}

Conclusion conclusion_of(const Report& report) {
  if (new_findings_of(report) > 0) {
    return Conclusion::failed;
  }
  return doubt_of(report).empty() ? Conclusion::passed : Conclusion::no_verdict;
}

std::string headline_of(const Report& report) {
  const std::string cases = counted(cases_of(report), "case");
  const std::int64_t fresh = new_findings_of(report);
  const std::int64_t known = std::ssize(report.findings) - fresh;
  const std::string besides = known > 0 ? ", besides " + counted(known, "known one") : "";
  if (fresh > 0) {
    return fmt::format("FAILED: {} in {}{}", counted(fresh, "finding"), cases, besides);
  }
  if (const std::string_view doubt = doubt_of(report); !doubt.empty()) {
    return fmt::format("NO VERDICT: {}", doubt);
  }
  return fmt::format("PASSED: no finding in {}{}{}", cases, besides, untested_of(report));
}

}  // namespace ulpfuzz
