#include "reports/html.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/bench_remarks.hpp"
#include "reports/bench_tables.hpp"
#include "reports/sweeps.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2127; --paper: #fff; --faint: #5d6773; --rule: #d9dee4;
  --box: #f3f5f7; --pass: #1a7f37; --fail: #c62828; --skipped: #8a6100; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ec; --paper: #14171b; --faint: #9aa5b1; --rule: #333a42; --box: #1e2329;
    --pass: #56c271; --fail: #ff7b72; --skipped: #e0b13e; } }
body { margin: 0 auto; max-width: 80rem; padding: 1rem 1.25rem 3rem; color: var(--ink);
  background: var(--paper); font: 15px/1.45 system-ui, sans-serif; }
h1 { font-size: 1.5rem; margin-bottom: .2rem; } h2 { font-size: 1.15rem; margin-top: 2rem; }
h3 { font-size: 1rem; margin: 0; } p { margin: .4rem 0; overflow-wrap: anywhere; }
code, pre { font: 13px/1.4 ui-monospace, monospace; }
pre { background: var(--box); padding: .6rem .8rem; border-radius: 4px; overflow-x: auto; }
pre.command { white-space: pre-wrap; overflow-wrap: anywhere; user-select: all; }
article { border: 1px solid var(--rule); border-left: 4px solid var(--fail); border-radius: 4px;
  padding: .8rem 1rem; margin: .8rem 0; }
article.known { border-left-color: var(--skipped); }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: left;
  vertical-align: top; }
th { color: var(--faint); font-weight: 600; }
.figures td { white-space: nowrap; font-variant-numeric: tabular-nums; }
.figures :is(td, th):nth-child(n+4):not(:last-child) { text-align: right; }
.timings td { white-space: nowrap; font-variant-numeric: tabular-nums; }
.timings :is(td, th):not(:first-child):not(:last-child) { text-align: right; }
.timings th[colspan] { background: var(--box); color: var(--ink); }
.pass { color: var(--pass); } .fail { color: var(--fail); } .skipped { color: var(--skipped); }
.faint { color: var(--faint); }
)";

/// Names and messages come from plugins, and stay text.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

std::string tagged(std::string_view tag, std::string_view text, std::string_view kind = "") {
  const std::string attribute = kind.empty() ? "" : fmt::format(" class=\"{}\"", kind);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, escaped(text));
}

std::string cells(std::string_view tag, std::initializer_list<std::string_view> texts) {
  std::string html;
  for (const std::string_view text : texts) {
    html += tagged(tag, text);
  }
  return html;
}

std::string table(std::string_view kind, std::initializer_list<std::string_view> headings,
                  const std::string& rows) {
  return fmt::format("<div class=\"scroll\"><table class=\"{}\">\n<tr>{}</tr>\n{}</table></div>\n",
                     kind, cells("th", headings), rows);
}

std::string finding_html(const Finding& finding) {
  std::string html = finding.known ? "<article class=\"known\">" : "<article>";
  html += tagged("h3", fmt::format("{} {}: {}", finding.target, name_of(finding.dtype),
                                   name_of(finding.symptom)));
  html += tagged(
      "p",
      fmt::format("{} · cause {} · seen in {} case(s){}", finding.id, name_of(finding.cause),
                  spell_count(finding.count), finding.known ? " · known: " + *finding.known : ""),
      "faint");
  html += tagged(finding.evidence.find('\n') == std::string::npos ? "p" : "pre", finding.evidence) +
          tagged("pre", finding.replay, "command");
  if (finding.element) {
    html += tagged("pre", element_text(*finding.element));
  }
  if (finding.first_case != finding.shrunk_case) {
    html += "<p class=\"faint\">Shrunk from " + tagged("code", finding.first_case) + "</p>";
  }
  if (!finding.passing_case.empty()) {
    html += "<p class=\"faint\">Passes: " + tagged("code", finding.passing_case) + "</p>";
  }
  if (!finding.worst_case.empty() && finding.worst_case != finding.first_case) {
    html += fmt::format("<p class=\"faint\">Worst, at {} ULP: {}</p>",
                        spell_error(finding.worst_errors.ulp), tagged("code", finding.worst_case));
  }
  return html + "</article>\n";
}

std::string results_html(std::vector<Result> results, bool on_cpu) {
  std::ranges::sort(results, {}, [](const Result& result) {
    return std::tuple(result.failed_cases == 0, std::string_view(result.target), result.dtype);
  });
  std::string rows;
  for (const Result& result : results) {
    const Errors& errors = result.errors;
    rows += "<tr>" + cells("td", {result.target, name_of(result.dtype)}) +
            tagged("td", name_of(result.verdict), name_of(result.verdict)) +
            cells("td", {spell_count(result.cases), spell_count(result.counts.checked),
                         spell_count(result.largest_case_elements), spell_error(errors.ulp),
                         spell_error(errors.rel), spell_error(errors.abs),
                         spell_error(errors.budget_used), spell_error(errors.units_used),
                         fmt::format("{:.3f}", result.timings.largest_case_target_seconds * 1e3)}) +
            "<td>" + tagged("code", result.worst_case) + "</td></tr>\n";
  }
  return "<h2>Results</h2>\n" +
         tagged("p",
                "Budget used over 1 is a finding. Rounding the output alone takes it close to 1 in "
                "narrow dtypes, so units used is the figure that shows headroom.",
                "faint") +
         table("figures",
               {"Target", "Dtype", "Verdict", "Cases", "Elements checked", "Largest case",
                "Max ULP", "Max relative", "Max absolute", "Budget used", "Units used",
                on_cpu ? "Largest case, CPU ms (no GPU timing)" : "Largest case, ms", "Worst case"},
               rows);
}

std::string timings_html(const Table& timings) {
  const auto row = [](std::string_view tag, const Cells& texts) {
    std::string html = "<tr>";
    for (const std::string& text : texts) {
      html += tagged(tag, text, &text == &texts.back() && is_alarming(text) ? "fail" : "");
    }
    return html + "</tr>\n";
  };
  std::string rows = row("th", timings.headings);
  for (const Table::Group& group : timings.groups) {
    rows += fmt::format("<tr><th colspan=\"{}\">{}</th></tr>\n", timings.headings.size(),
                        tagged("code", group.line));
    for (const Cells& texts : group.rows) {
      rows += row("td", texts);
    }
  }
  return tagged("h2", timings.title) +
         fmt::format("\n<div class=\"scroll\"><table class=\"timings\">\n{}</table></div>\n", rows);
}

std::string benchmarks_html(const Report& report) {
  std::string html;
  for (const Table& timings : bench_tables(report)) {
    html += timings_html(timings);
  }
  for (const std::string& note : bench_notes(report)) {
    html += tagged("p", note, "faint");
  }
  return report.benchmarks.empty() ? "" : html;
}

std::string untested_html(const std::vector<Result>& results) {
  std::string rows;
  for (const Result& result : results) {
    const auto add = [&](std::int64_t count, std::string_view what, std::string_view why) {
      if (count > 0) {
        rows += "<tr>" +
                cells("td", {result.target, name_of(result.dtype),
                             fmt::format("{} {}", spell_count(count), what), why}) +
                "</tr>\n";
      }
    };
    for (const Skips& skips : result.skipped) {
      add(skips.count, "skipped",
          fmt::format("{}: {} {}", skips.reason, skips.detail,
                      skips.first_case.empty() ? "" : "(" + skips.first_case + ")"));
    }
    add(result.probes, "large cases only probed",
        "They ran without fault, but their values were not judged");
    add(result.unfenced_cases, "cases with an unfenced output",
        "The framework allocated it, so it had no poison, and a write beside it could go unseen");
    add(result.counts.unsampled, "elements outside the sample",
        fmt::format("Their oracle costs far more than they do; {:.3g}% of all were judged",
                    100.0 * result.counts.checked / std::max<double>(result.counts.elements, 1)));
    add(result.counts.excused, "elements excused", "The textbook method leaves the compute range");
    add(result.counts.weak, "weak elements", "The budget is so wide there that zero would pass");
  }
  return "<h2>Not tested</h2>\n" +
         (rows.empty() ? tagged("p", "Nothing was skipped, unfenced, sampled, excused or weak.")
                       : table("", {"Target", "Dtype", "What", "Why"}, rows));
}

std::string run_html(const RunRecord& run) {
  std::string versions;
  for (const auto& [name, version] : run.versions) {
    versions += fmt::format("{}{}: {}", versions.empty() ? "" : " · ", name, version);
  }
  return "<h2>The run</h2>\n" + tagged("pre", run.command, "command") +
         tagged("p", versions, "faint");
}

}  // namespace

std::string report_html(const Report& report) {
  const Conclusion conclusion = conclusion_of(report);
  const std::string_view kind = conclusion == Conclusion::passed
                                    ? "pass"
                                    : (conclusion == Conclusion::failed ? "fail" : "skipped");
  const RunRecord& run = report.run;
  std::string body = tagged("h1", headline_of(report), kind);
  body +=
      tagged("p",
             fmt::format("{} ({}) · seed {} · {:.1f} s · {}{}", run.device, run.device_name,
                         run.seed, run.seconds, run.started, run.complete ? "" : " · incomplete"),
             "faint");
  body += report.findings.empty() ? "\n" : "\n<h2>Findings</h2>\n";
  for (const Finding& finding : report.findings) {
    body += finding_html(finding);
  }
  body += benchmarks_html(report);
  body += run.mode == "sweep" ? "<h2>Sweeps</h2>\n" : "";
  for (const Result& result : report.results) {
    body += result.sweep ? tagged("pre", sweep_text(result)) : "";
  }
  body += results_html(report.results, run.device == "cpu") + untested_html(report.results) +
          run_html(run);
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "{}\n<style>{}</style>\n</head>\n<body>\n{}\n</body>\n</html>\n",
      tagged("title", "ulpfuzz: " + headline_of(report)), style, body);
}

}  // namespace ulpfuzz
