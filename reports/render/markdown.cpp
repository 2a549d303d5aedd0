#include "reports/render/markdown.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/render/escape.hpp"
#include "reports/render/spelling.hpp"

namespace ulpfuzz {
namespace {

using Items = std::vector<std::string>;

constexpr std::size_t most_items = 10;

// These limits keep summary.md under 65,536 bytes. Escaping turns one byte into nine at most, so
// the headline, the run's facts and the baseline's summary take under 11,000 bytes. The findings,
// the notices and the three lists take 53,500, which leaves 1,000 for the headings.
constexpr std::size_t sentence_bytes = 400;
constexpr std::size_t finding_bytes = 24'500;
constexpr std::size_t notice_bytes = 14'000;
constexpr std::size_t list_bytes = 4'500;

constexpr std::size_t name_bytes = 120;
constexpr std::size_t evidence_bytes = 300;
constexpr std::size_t command_bytes = 3'000;

std::string sentence(std::string_view text) { return markdown_text(clipped(text, sentence_bytes)); }

std::string name(std::string_view text) { return markdown_code(clipped(text, name_bytes)); }

/// A traceback says what went wrong in its last line, so a long text loses its middle.
std::string evidence(std::string_view text) {
  std::vector<std::string_view> lines = split(text, "\n");
  std::erase(lines, "");
  if (lines.size() > 4) {
    lines = {lines[0], lines[1], "…", lines.back()};
  }
  std::string quote;
  for (const std::string_view line : lines) {
    quote += (quote.empty() ? "" : "\\\n> ") + markdown_code(clipped(line, evidence_bytes));
  }
  return quote;
}

/// A shortened command would run another case, so a command that is too long is left out.
std::string command(std::string_view text) {
  if (text.size() > command_bytes) {
    return "Its replay command is too long to show here; report.html has it.\n\n";
  }
  return text.empty() ? "" : markdown_block(text, "sh") + "\n";
}

/// Shows as many items as fit, after `lead`, and counts the rest. An empty section is left out.
std::string section(std::string_view title, const Items& items, std::size_t most_bytes,
                    std::string_view lead = "") {
  std::string body;
  std::size_t shown = 0;
  while (shown < std::min(items.size(), most_items) &&
         body.size() + items[shown].size() <= most_bytes) {
    body += items[shown++];
  }
  body += body.empty() || body.ends_with("\n\n") ? "" : "\n";
  if (shown < items.size()) {
    body += fmt::format("**{} more** in report.html.\n\n",
                        spell_count(static_cast<std::int64_t>(items.size() - shown)));
  }
  return body.empty() && lead.empty() ? "" : fmt::format("### {}\n\n{}{}", title, lead, body);
}

Items notice_items(const ReportView& view) {
  Items items;
  for (const NoticeView& notice : view.notices) {
    items.push_back(fmt::format("**{}**: {}\n\n{}", notice.label, sentence(notice.text),
                                command(notice.replay)));
  }
  return items;
}

Items finding_items(const ReportView& view) {
  Items items;
  for (const FindingView& finding : view.findings) {
    const std::string title =
        fmt::format("{} **{}** {}: **{}** ({})", name(finding.id), finding.severity,
                    name(finding.subject), finding.fault, finding.count);
    std::string harm;
    for (const std::string& line : finding.harm) {
      harm += "\\\n> " + markdown_code(clipped(line, evidence_bytes));
    }
    const std::string accept =
        finding.accept.empty() ? "" : "If it is intended:\n\n" + command(finding.accept);
    items.push_back(finding.known
                        ? fmt::format("{} (known: {})\n\n", title, sentence(*finding.known))
                        : fmt::format("{}\n\n> {}{}\n\n{}{}", title, evidence(finding.evidence),
                                      harm, command(finding.replay), accept));
  }
  return items;
}

std::string comparison_section(const ComparisonView& comparison) {
  Items items;
  for (const ComparisonView::Difference& difference : comparison.differences) {
    items.push_back(fmt::format("- **{}** {}: {}\n", difference.kind, name(difference.subject),
                                sentence(difference.text)));
  }
  return section(titles::comparison, items, list_bytes, sentence(comparison.summary) + "\n\n");
}

Items sweep_items(const ReportView& view) {
  Items items;
  for (const ResultView& result : view.results) {
    if (result.sweep) {
      items.push_back(
          fmt::format("- {}: {}\n", name(result.sweep->subject), sentence(result.sweep->summary)));
    }
  }
  return items;
}

Items untested_items(const ReportView& view) {
  Items items;
  for (const std::string& limit : view.limits) {
    items.push_back("- " + sentence(limit) + "\n");
  }
  for (const GapView& gap : view.gaps) {
    items.push_back(fmt::format("- {} ({}){}\n", sentence(gap.title),
                                markdown_code(clipped(gap.example, evidence_bytes)),
                                gap.explanation.empty() ? "" : ". " + sentence(gap.explanation)));
  }
  return items;
}

std::string markdown_row(std::string_view first, const std::vector<std::string>& cells) {
  std::string text = "| " + markdown_text(first) + " |";
  for (const std::string& cell : cells) {
    text += " " + markdown_text(cell) + " |";
  }
  return text + "\n";
}

std::string markdown_table(const TableView& table) {
  std::string text =
      fmt::format("\n### {}\n\n{}|---|---|", table.title, markdown_row("Case", table.headings));
  for (std::size_t i = 2; i < table.headings.size(); ++i) {
    text += "---:|";
  }
  text += "---|\n";
  for (const TableView::Group& group : table.groups) {
    for (const TableView::Row& row : group.rows) {
      text += markdown_row(&row == &group.rows.front() ? group.line : "", row.cells);
    }
  }
  return text;
}

}  // namespace

// `is_own_file` recognises both files by how they start.

std::string report_markdown(const ReportView& view) {
  return fmt::format("## {}\n\n{}\n\n", sentence(view.run.headline),
                     sentence(fmt::format("{}", fmt::join(view.run.facts, " · ")))) +
         section(titles::notices, notice_items(view), notice_bytes) +
         section(titles::findings, finding_items(view), finding_bytes) +
         (view.comparison ? comparison_section(*view.comparison) : "") +
         section(titles::sweeps, sweep_items(view), list_bytes) +
         section(titles::untested, untested_items(view), list_bytes);
}

std::string bench_markdown(const ReportView& view) {
  std::string text = "**" + markdown_text(view.run.headline) + "**\n";
  for (const TableView& table : view.bench.tables) {
    text += markdown_table(table);
  }
  text += "\n";
  for (const std::string& note : view.bench.notes) {
    text += "- " + markdown_text(note) + "\n";
  }
  return text;
}

}  // namespace ulpfuzz
