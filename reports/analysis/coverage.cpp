#include "reports/analysis/coverage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/render/spelling.hpp"

namespace ulpfuzz {
namespace {

constexpr const char* declined_kind = "declined";
constexpr const char* gave_up_kind = "gave_up";
constexpr const char* too_few_kind = "too_few_cases";
constexpr const char* blind_kind = "blind_output";

/// An output has no verdict if zeros would have passed in this many cases for each one in which
/// they would have failed, and in at least this many.
constexpr std::int64_t blind_cases_for_a_sharp_one = 20;

struct Shortfall {
  const char* kind;
  std::string text;  ///< Printed after the target and the dtype.
};

std::optional<Shortfall> shortfall_of(const Result& result, bool is_gate) {
  const Skips* refused = result.skips_for(refused_too_often);
  if (refused == nullptr && is_gate && result.cases == 0) {
    refused = result.skips_for(declined_case);  // Imported cases are not drawn again.
  }
  if (refused != nullptr) {
    return Shortfall{declined_kind,
                     fmt::format("declines what it declares ({}); declare only the dtypes, "
                                 "variants and shapes that it takes",
                                 refused->detail)};
  }
  const bool has_too_few = result.cases < result.required_cases;
  if (result.skips_for(hung_too_often) != nullptr && (is_gate || has_too_few)) {
    return Shortfall{gave_up_kind, "hung three times, so its other cases did not run"};
  }
  if (has_too_few) {
    return Shortfall{
        too_few_kind,
        fmt::format("ran {} of the {} that a verdict needs; {}", result.cases,
                    spell_counted(result.required_cases, "case"), why_skipped(result))};
  }
  for (const auto& [output, blind] : result.blind_cases) {
    const auto found = result.sharp_cases.find(output);
    const std::int64_t sharp = found == result.sharp_cases.end() ? 0 : found->second;
    const bool is_blind = blind >= blind_cases_for_a_sharp_one * std::max<std::int64_t>(sharp, 1) ||
                          blind == result.cases;
    if (is_blind && result.required_cases > 0) {
      return Shortfall{
          blind_kind,
          fmt::format(
              "would have passed with zeros for {} in {} of {}; the op or the budget allows "
              "more error than the result's size, so test in a wider dtype, with smaller "
              "shapes or a tighter budget",
              output, blind, spell_counted(blind + sharp, "case"))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Notice> coverage_notices(const Report& report) {
  std::vector<Notice> notices;
  std::map<std::string, std::int64_t> counts;
  for (const Result& result : report.results) {
    // A result with a new finding has failed, however few cases ran.
    if (standing_of(result, report) == Standing::fail) {
      continue;
    }
    const std::optional<Shortfall> shortfall = shortfall_of(result, report.run.mode == "gate");
    if (shortfall && counts[shortfall->kind]++ == 0) {
      notices.push_back({Level::no_verdict, shortfall->kind, result.target, result.dtype,
                         subject_of(result.target, result.dtype) + " " + shortfall->text});
    }
  }
  for (Notice& notice : notices) {
    if (const std::int64_t others = counts[notice.kind] - 1; others > 0) {
      notice.text +=
          fmt::format(" (and {} of target and dtype)", spell_counted(others, "more pair"));
    }
  }
  return notices;
}

bool is_coverage_notice(const Notice& notice) {
  return notice.kind == declined_kind || notice.kind == gave_up_kind ||
         notice.kind == too_few_kind || notice.kind == blind_kind;
}

std::string why_skipped(const Result& result) {
  if (result.skipped.empty()) {
    return result.cases > 0 ? "every element was excused" : "it has no case";
  }
  // The skips that ended a result's cases come last.
  return fmt::format("{}: {}", result.skipped.back().reason, result.skipped.back().detail);
}

}  // namespace ulpfuzz
