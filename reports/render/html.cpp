#include "reports/render/html.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "reports/render/html/assets.hpp"
#include "reports/render/html/sections.hpp"
#include "reports/render/html/tags.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

using html::tagged;
using html::wrapped;

constexpr std::string_view frame = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none';
  form-action 'none'; style-src '{style_hash}'; script-src '{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{title}
<style>{style}</style>
</head>
<body>
{header}
<nav>{links}</nav>
<main>
{sections}</main>
<script type="application/json" id="plot-data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
)";

struct Section {
  std::string_view id;
  std::string_view title;
  std::string body;
  std::size_t count = 0;
};

std::string totals_html(const Report& report) {
  std::set<std::string_view> targets;
  std::int64_t cases = 0;
  std::int64_t checked = 0;
  std::int64_t largest = 0;
  for (const Result& result : report.results) {
    if (result.cases > 0) {
      targets.insert(result.target);
    }
    cases += result.cases;
    checked += result.counts.checked;
    largest = std::max(largest, result.largest_case_elements);
  }
  const auto total = [](std::string_view name, std::int64_t count) {
    return wrapped("div", html::term(name, spell_count(count)));
  };
  return wrapped("dl",
                 total("targets tested", std::ssize(targets)) + total("cases", cases) +
                     total("elements judged", checked) +
                     total("elements in the largest case", largest),
                 "totals");
}

std::string header_html(const Report& report) {
  const Conclusion conclusion = conclusion_of(report);
  const std::string_view tone = conclusion == Conclusion::passed
                                    ? "pass"
                                    : (conclusion == Conclusion::failed ? "fail" : "warn");
  const std::string headline = headline_of(report);
  const std::size_t rest = std::min(headline.find(':'), headline.size());
  std::string facts;
  for (const std::string& fact : facts_of(report.run)) {
    facts += tagged("li", fact);
  }
  return wrapped("header",
                 wrapped("h1", tagged("strong", headline.substr(0, rest)) +
                                   tagged("span", headline.substr(rest))) +
                     wrapped("ul", facts, "facts") + totals_html(report),
                 tone);
}

}  // namespace

std::string report_html(const Report& report) {
  const std::array<Section, 8> sections = {{
      {"notices", "Notices", html::notices(report), report.notices.size()},
      {"findings", "Findings", html::findings(report), report.findings.size()},
      {"baseline", "Change from the baseline", html::baseline(report)},
      {"benchmarks", "Benchmarks", html::benchmarks(report)},
      {"sweeps", "Sweeps", html::sweeps(report)},
      {"results", "Results", html::results(report), report.results.size()},
      {"untested", "Not tested", html::untested(report)},
      {"run", "The run", html::run_details(report.run)},
  }};
  std::string links;
  std::string bodies;
  for (const Section& section : sections) {
    if (!section.body.empty()) {
      const std::string count =
          section.count > 0 ? " " + tagged("span", std::to_string(section.count), "count") : "";
      links += fmt::format("<a href=\"#{}\">{}{}</a>", section.id, section.title, count);
      bodies += fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n{}</section>\n", section.id,
                            section.title, section.body);
    }
  }
  return fmt::format(frame, fmt::arg("title", tagged("title", "ulpfuzz: " + headline_of(report))),
                     fmt::arg("style", html::style.text), fmt::arg("style_hash", html::style.hash),
                     fmt::arg("script", html::script.text),
                     fmt::arg("script_hash", html::script.hash),
                     fmt::arg("header", header_html(report)), fmt::arg("links", links),
                     fmt::arg("sections", bodies), fmt::arg("data", html::plot_data(report)));
}

}  // namespace ulpfuzz
