#include "reports/render/html/sections.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/render/text.hpp"

namespace ulpfuzz::html {
namespace {

/// Later findings start folded to one line each, so that a long list is easy to scan.
constexpr std::size_t open_findings = 3;

/// The CSS class that gives a tone its colour.
std::string class_of(Tone tone) {
  return std::array{"fail", "warn", "pass", ""}.at(static_cast<std::size_t>(tone));
}

Html badge(std::string_view text, Tone tone) {
  return tag("span", text, "badge " + class_of(tone));
}

/// page/copy.js adds a button that copies the command.
Html command(std::string_view text) {
  return text.empty() ? Html() : tag("div", tag("pre", tag("code", text)), "command");
}

Html detail_list(const std::vector<Detail>& details) {
  Html items;
  for (const Detail& detail : details) {
    items += tag("dt", detail.label) + tag("dd", detail.text, detail.is_code ? "case" : "");
  }
  return tag("dl", items);
}

Html list_items(const std::vector<std::string>& texts) {
  Html items;
  for (const std::string& text : texts) {
    items += tag("li", text);
  }
  return items;
}

/// A table in a box that scrolls sideways, so that the page does not have to.
Html table(const Html& rows, std::string_view css_class) {
  return tag("div", tag("table", rows, css_class), "scroll") + "\n";
}

Html table(const std::vector<std::string>& headings, const Html& rows, std::string_view css_class) {
  Html cells;
  for (const std::string& heading : headings) {
    cells += tag("th", heading);
  }
  return table(tag("thead", tag("tr", cells)) + tag("tbody", rows), css_class);
}

Html element_html(const ElementView& element) {
  Html rows;
  for (const auto& [role, label, number] : element.values) {
    rows += tag("tr", tag("th", label) + tag("td", number.decimal) + tag("td", number.hex),
                std::array{"", "got", "exact"}.at(static_cast<std::size_t>(role)));
  }
  Html html = tag("h4", "Worst: " + element.title) + table(rows, "element");
  for (const std::string& line : element.errors) {
    html += tag("p", line, "note");
  }
  return html;
}

Html finding_html(const FindingView& finding, bool is_open) {
  const Tone tone = finding.fails_the_run ? Tone::bad : Tone::doubtful;
  const Html title = tag("h3", finding.subject) + badge(finding.severity, tone) +
                     badge(finding.fault, tone) + (finding.known ? badge("known", tone) : Html()) +
                     tag("span", finding.count + " · " + finding.id, "count");
  std::vector<Detail> details = finding.details;
  if (finding.known) {
    details.insert(details.begin(), {"Known", *finding.known});
  }
  const Html element = finding.element ? element_html(*finding.element) : Html();
  std::string evidence = finding.evidence;
  for (const std::string& sentence : finding.harm) {
    evidence += "\n" + sentence;
  }
  const Html accept = finding.accept.empty()
                          ? Html()
                          : tag("p", "If it is intended:", "note") + command(finding.accept);
  const Html body = tag("p", evidence, "evidence") + command(finding.replay) + accept +
                    detail_list(details) +
                    tag("div", tag("div", element) + tag("div", "", "map"), "pair");
  return Html::fill("<details class=\"card finding {}\" data-finding=\"{}\"{}>{}{}</details>\n",
                    {class_of(tone), std::to_string(finding.index), is_open ? " open" : "",
                     tag("summary", title), tag("div", body, "body")});
}

Html timings_html(const TableView& timings) {
  Html rows;
  for (const TableView::Group& group : timings.groups) {
    rows += Html::fill("<tr><th colspan=\"{}\">{}</th></tr>\n",
                       {std::to_string(timings.headings.size()), tag("code", group.line)});
    for (const TableView::Row& row : group.rows) {
      Html cells;
      for (const std::string& text : row.cells) {
        cells += tag("td", text, row.is_untrusted && &text == &row.cells.back() ? "alarm" : "");
      }
      rows += tag("tr", cells) + "\n";
    }
  }
  return tag("h3", timings.title) + table(timings.headings, rows, "timings");
}

/// page/table.js sorts rows by `data-value`, and puts the cells that have none last.
Html sortable_cell(double value, const Html& content) {
  return Html::fill(R"(<td data-value="{}">{}</td>)", {fmt::format("{:.9g}", value), content});
}

Html figure_cell(const Figure& figure) {
  Html content = figure.text;
  if (figure.bar) {
    content = Html::fill(
        R"(<span>{}</span><svg class="gauge {}" aria-hidden="true">)"
        R"(<rect width="{}%" height="100%"/></svg>)",
        {content, class_of(figure.bar->tone), fmt::format("{:.0f}", 100 * figure.bar->share)});
  }
  return figure.value ? sortable_cell(*figure.value, content) : tag("td", content);
}

Html result_row(const ResultView& result) {
  // In the order of `Standing`.
  constexpr std::array tones = {Tone::bad, Tone::doubtful, Tone::doubtful, Tone::neutral,
                                Tone::good};
  const auto rank = static_cast<std::size_t>(result.standing);
  Html cells = tag("td", result.target) + tag("td", result.dtype) +
               sortable_cell(double(rank), badge(name_of(result.standing), tones.at(rank)));
  for (const Figure& figure : result.figures) {
    cells += figure_cell(figure);
  }
  return Html::fill("<tr data-result=\"{}\">{}</tr>\n", {std::to_string(result.index), cells});
}

Html gap_html(const GapView& gap) {
  Html rows;
  for (const GapView::Place& place : gap.places) {
    const std::string detail = place.detail + (place.line.empty() ? "" : "\n" + place.line);
    rows += tag("tr", tag("td", place.subject) + tag("td", place.count) + tag("td", detail)) + "\n";
  }
  const Html title = tag("h3", gap.title) + tag("span", gap.explanation, "note");
  return tag("details", tag("summary", title) + table(rows, "places"), "card gap") + "\n";
}

}  // namespace

Html header(const RunView& run) {
  const Tone tone = run.conclusion == Conclusion::passed
                        ? Tone::good
                        : (run.conclusion == Conclusion::failed ? Tone::bad : Tone::doubtful);
  const std::size_t colon = std::min(run.headline.find(':'), run.headline.size());
  const Html headline =
      tag("strong", run.headline.substr(0, colon)) + tag("span", run.headline.substr(colon));
  Html totals;
  for (const Figure& total : run.totals) {
    totals += tag("div", tag("dt", total.label) + tag("dd", total.text));
  }
  return tag(
      "header",
      tag("h1", headline) + tag("ul", list_items(run.facts), "facts") + tag("dl", totals, "totals"),
      class_of(tone));
}

Html notices(const ReportView& view) {
  Html html;
  for (const NoticeView& notice : view.notices) {
    const Tone tone = notice.level == Level::failure ? Tone::bad : Tone::doubtful;
    const Html title = badge(notice.label, tone) +
                       (notice.subject.empty() ? Html() : tag("h3", notice.subject)) +
                       tag("span", notice.kind, "count");
    const Html body =
        tag("div", title, "title") + tag("p", notice.text, "evidence") + command(notice.replay);
    html += tag("article", body, "card notice " + class_of(tone)) + "\n";
  }
  return html;
}

Html findings(const ReportView& view) {
  Html html;
  for (std::size_t i = 0; i < view.findings.size(); ++i) {
    html += finding_html(view.findings[i], i < open_findings && !view.findings[i].known);
  }
  return html;
}

Html comparison(const ReportView& view) {
  if (!view.comparison) {
    return {};
  }
  Html rows;
  for (const auto& [tone, kind, subject, text] : view.comparison->differences) {
    rows += tag("tr", tag("td", badge(kind, tone)) + tag("td", subject) + tag("td", text)) + "\n";
  }
  return tag("p", view.comparison->summary, "note") +
         (rows.empty() ? Html() : table(rows, "differences"));
}

Html benchmarks(const ReportView& view) {
  Html html;
  for (const TableView& timings : view.bench.tables) {
    html += timings_html(timings);
  }
  for (const std::string& note : view.bench.notes) {
    html += tag("p", note, "note");
  }
  return html;
}

Html sweeps(const ReportView& view) {
  Html html;
  for (const ResultView& result : view.results) {
    html += result.sweep ? tag("pre", text_of(*result.sweep), "card sweep") : Html();
  }
  return html;
}

Html results(const ReportView& view) {
  if (view.results.empty()) {
    return {};
  }
  std::vector<std::string> headings = {"Target", "Dtype", "Verdict"};
  for (const Figure& figure : view.results.front().figures) {
    headings.push_back(figure.label);
  }
  Html rows;
  for (const ResultView& result : view.results) {
    rows += result_row(result);
  }
  return tag("p", view.results_note, "note") +
         tag("noscript", tag("p", "Sorting, filters and plots need JavaScript.", "note")) +
         table(headings, rows, "results");
}

Html untested(const ReportView& view) {
  Html html = view.limits.empty() ? Html() : tag("ul", list_items(view.limits));
  for (const GapView& gap : view.gaps) {
    html += gap_html(gap);
  }
  if (view.gaps.empty()) {
    html += tag("p", "Nothing was skipped, unfenced, sampled, excused or weak.");
  }
  return html;
}

Html run_details(const ReportView& view) {
  return command(view.run.command) + detail_list(view.run.details);
}

}  // namespace ulpfuzz::html
