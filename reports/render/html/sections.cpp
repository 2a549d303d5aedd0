// The sections that only lay out what other files have put into words.
#include "reports/render/html/sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/render/bench_remarks.hpp"
#include "reports/render/bench_tables.hpp"
#include "reports/render/html/tags.hpp"
#include "reports/render/markup/differences.hpp"
#include "reports/render/markup/gaps.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/sweeps.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz::html {
namespace {

std::string timings_html(const Table& timings) {
  const auto row = [](std::string_view tag, const Cells& texts) {
    std::string html;
    for (const std::string& text : texts) {
      html += tagged(tag, text, &text == &texts.back() && is_alarming(text) ? "alarm" : "");
    }
    return wrapped("tr", html) + "\n";
  };
  std::string rows;
  for (const Table::Group& group : timings.groups) {
    rows += fmt::format("<tr><th colspan=\"{}\">{}</th></tr>\n", timings.headings.size(),
                        tagged("code", group.line));
    for (const Cells& texts : group.rows) {
      rows += row("td", texts);
    }
  }
  return tagged("h3", timings.title) +
         table(wrapped("thead", row("th", timings.headings)) + wrapped("tbody", rows), "timings");
}

std::string gap_html(const Gap& gap) {
  std::string rows;
  for (const Gap::Place& place : gap.places) {
    rows += wrapped("tr", tagged("td", place.subject) + tagged("td", spell_count(place.count)) +
                              tagged("td", place.detail)) +
            "\n";
  }
  const std::string title = tagged("h3", gap.title()) + tagged("span", gap.why, "note");
  return wrapped("details", wrapped("summary", title) + table(rows, "places"), "card gap") + "\n";
}

std::string plan_text(const PlanRecord& plan) {
  std::vector<std::string> parts;
  if (plan.cases) {
    parts.push_back(spell_counted(*plan.cases, "case") + " for each target and dtype");
  }
  if (plan.seconds) {
    parts.push_back("at most " + spell_time(*plan.seconds));
  }
  parts.push_back("large cases " + plan.large);
  if (!plan.cases_from.empty()) {
    parts.push_back("cases from files with the digest " + plan.cases_from);
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string lines_of(const std::map<std::string, std::string>& entries) {
  std::string text;
  for (const auto& [name, value] : entries) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name, value);
  }
  return text;
}

}  // namespace

std::string baseline(const Report& report) {
  if (!report.comparison) {
    return "";
  }
  constexpr std::array<std::string_view, 3> tones = {"fail", "warn", "pass"};
  std::string rows;
  for (const Difference& difference : differences_of(*report.comparison)) {
    const std::string_view tone = tones.at(static_cast<std::size_t>(difference.trend));
    rows += wrapped("tr", wrapped("td", badge(difference.kind, tone)) +
                              tagged("td", difference.subject) + tagged("td", difference.text)) +
            "\n";
  }
  return tagged("p", scope_of(*report.comparison), "note") +
         (rows.empty() ? tagged("p", "Nothing changed beyond the margins.")
                       : table(rows, "differences"));
}

std::string benchmarks(const Report& report) {
  if (report.benchmarks.empty()) {
    return "";
  }
  std::string html;
  for (const Table& timings : bench_tables(report)) {
    html += timings_html(timings);
  }
  for (const std::string& note : bench_notes(report)) {
    html += tagged("p", note, "note");
  }
  return html;
}

std::string sweeps(const Report& report) {
  std::string html;
  for (const Result& result : report.results) {
    html += result.sweep ? tagged("pre", sweep_text(result), "card sweep") : "";
  }
  return html;
}

std::string untested(const Report& report) {
  std::string items;
  for (const std::string& sentence : blind_spots_of(report)) {
    items += tagged("li", sentence);
  }
  std::string gaps;
  for (const Gap& gap : gaps_of(report)) {
    gaps += gap_html(gap);
  }
  return (items.empty() ? "" : wrapped("ul", items)) +
         (gaps.empty() ? tagged("p", "Nothing was skipped, unfenced, sampled, excused or weak.")
                       : gaps);
}

std::string run_details(const RunRecord& run) {
  std::string html = term("Device", fmt::format("{} ({}), in waves of {}", run.device,
                                                run.device_name, run.wave_width)) +
                     term("Plan", run.plan ? plan_text(*run.plan) : "");
  if (run.shard) {
    html += term("Shard", fmt::format("{}/{}, counted from 0", run.shard->index, run.shard->count));
  }
  if (run.mode == "merge") {
    html += term("Shards", "joined from the reports that the command names");
  }
  html += term("Jobs", run.jobs > 0 ? std::to_string(run.jobs) : "") +
          term("Configuration", run.config, "case") +
          term("Plugins", fmt::format("{}", fmt::join(run.plugins, "\n")), "case") +
          term("Plugin builds", lines_of(run.builds), "case") +
          term("Versions", lines_of(run.versions), "case");
  return command(run.command) + wrapped("dl", html);
}

}  // namespace ulpfuzz::html
