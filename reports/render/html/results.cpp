// The table of targets by dtype.
#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "reports/render/html/headroom.hpp"
#include "reports/render/html/sections.hpp"
#include "reports/render/html/tags.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz::html {
namespace {

/// The script sorts by `value`. A cell that has none sorts last.
std::string cell(double value, std::string_view html) {
  return fmt::format("<td data-value=\"{:.9g}\">{}</td>", value, html);
}

std::string headroom_text(const Headroom& headroom) {
  if (headroom.factor == 0 || std::isinf(headroom.factor)) {
    return headroom.factor == 0 ? "none" : "all";
  }
  if (headroom.factor >= 1000) {
    return "≥1000×";
  }
  return fmt::format("{}{}×", headroom.at_least ? "≥" : "", spell_figure(headroom.factor, 2));
}

std::string headroom_cell(const Result& result) {
  const std::optional<Headroom> headroom = headroom_of(result);
  if (!headroom) {
    return "<td>–</td>";
  }
  const double factor = headroom->factor;
  const std::string_view tone = factor < 1 ? "fail" : (factor < 1.5 ? "warn" : "pass");
  return cell(factor, tagged("span", headroom_text(*headroom)) +
                          fmt::format("<svg class=\"gauge {}\" aria-hidden=\"true\">"
                                      "<rect width=\"{:.0f}%\" height=\"100%\"/></svg>",
                                      tone, 100 / std::max(factor, 1.0)));
}

std::string row_html(const Result& result, std::size_t index, Standing standing) {
  constexpr std::array<std::string_view, 4> tones = {"fail", "warn", "", "pass"};
  const auto rank = static_cast<std::size_t>(standing);
  const auto judged = [&](double value, const std::string& text) {
    return result.cases > 0 ? cell(value, text) : "<td>–</td>";
  };
  const auto error = [&](double value) { return judged(value, spell_error(value)); };
  const auto count = [&](std::int64_t value) { return judged(double(value), spell_count(value)); };
  const Errors& errors = result.errors;
  const double seconds = result.timings.largest_case_target_seconds;
  return fmt::format("<tr data-result=\"{}\">", index) + tagged("td", result.target) +
         tagged("td", name_of(result.dtype)) +
         cell(double(rank), badge(name_of(standing), tones.at(rank))) + error(errors.ulp) +
         headroom_cell(result) + error(errors.budget_used) + error(errors.units_used) +
         error(errors.rel) + error(errors.abs) + count(result.cases) +
         count(result.largest_case_elements) +
         (seconds > 0 ? cell(seconds, spell_time(seconds)) : "<td>–</td>") + "</tr>\n";
}

}  // namespace

std::string results(const Report& report) {
  if (report.results.empty()) {
    return "";
  }
  std::set<std::tuple<Standing, std::string_view, Dtype, std::size_t>> order;
  for (std::size_t i = 0; i < report.results.size(); ++i) {
    const Result& result = report.results[i];
    order.emplace(standing_of(result, report), result.target, result.dtype, i);
  }
  std::string rows;
  for (const auto& [standing, target, dtype, index] : order) {
    rows += row_html(report.results[index], index, standing);
  }
  const bool on_cpu = report.run.device == "cpu";
  std::string headings;
  for (const char* const heading :
       {"Target", "Dtype", "Verdict", "Max ULP", "Headroom", "Budget used", "Units used",
        "Max rel.", "Max abs.", "Cases", "Largest case", on_cpu ? "Its CPU time" : "Its time"}) {
    headings += tagged("th", heading);
  }
  return tagged("p",
                fmt::format("Headroom is how many times the error beyond rounding could grow "
                            "within the budget; its bar is the share spent. Budget used over 1 is "
                            "a finding; rounding alone "
                            "takes it close to 1 in narrow dtypes.{}",
                            on_cpu ? " Times are the host's, and no GPU timings." : ""),
                "note") +
         "<noscript><p class=\"note\">Sorting, filters and plots need JavaScript.</p></noscript>" +
         table(wrapped("thead", wrapped("tr", headings)) + wrapped("tbody", rows), "results");
}

}  // namespace ulpfuzz::html
