#include "reports/render/text.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

using TextRow = std::vector<std::string>;

/// Returns one line for each row, with every column padded to its widest cell. The columns from
/// `first_figure` up to `end_figure` are aligned to the right.
std::vector<std::string> aligned_lines(const std::vector<TextRow>& rows, std::size_t first_figure,
                                       std::size_t end_figure) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::size_t width = 0;
    for (const TextRow& row : rows) {
      width = std::max(width, row[column].size());
    }
    const bool is_figure = column >= first_figure && column < end_figure;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string& cell = rows[i][column];
      lines[i] +=
          is_figure ? fmt::format("{:>{}}  ", cell, width) : fmt::format("{:<{}}  ", cell, width);
    }
  }
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    line += '\n';
  }
  return lines;
}

std::string targets_text(const std::vector<ResultView>& targets) {
  std::vector<TextRow> rows = {{"Target", "Verdict", "Dtypes"}};
  for (const ResultView& target : targets) {
    // The terminal has no colours, so capitals make a failure stand out.
    const std::string verdict(target.standing == Standing::fail ? "FAIL"
                                                                : name_of(target.standing));
    rows.push_back({target.target, verdict, target.dtype});
    for (const Figure& figure : target.figures) {
      rows.back().push_back(figure.text);
      if (&target == &targets.front()) {
        rows.front().push_back(figure.label);
      }
    }
  }
  return fmt::format("{}", fmt::join(aligned_lines(rows, 2, rows.front().size()), ""));
}

std::string timings_text(const TableView& table) {
  std::vector<TextRow> rows = {table.headings};
  for (const TableView::Group& group : table.groups) {
    for (const TableView::Row& row : group.rows) {
      rows.push_back(row.cells);
    }
  }
  const std::vector<std::string> lines = aligned_lines(rows, 1, table.headings.size() - 1);
  auto line = lines.begin();
  std::string text = table.title + "\n  " + *line++;
  for (const TableView::Group& group : table.groups) {
    text += group.line + "\n";
    for (std::size_t i = 0; i < group.rows.size(); ++i) {
      text += "  " + *line++;
    }
  }
  return text;
}

/// What follows the tables of every command.
std::string closing_text(const ReportView& view) {
  std::string text = view.comparison ? "\n" + text_of(*view.comparison) : "";
  const std::string untested = untested_text(view.limits, view.gaps);
  text += untested.empty() ? "" : "\n" + untested;
  for (const FindingView& finding : view.findings) {
    text += "\n" + text_of(finding);
  }
  text += view.notices.empty() ? "" : "\n";
  for (const NoticeView& notice : view.notices) {
    text += text_of(notice);
  }
  return text;
}

}  // namespace

std::string indented(std::string_view text) {
  return fmt::format("{}", fmt::join(split(text, "\n"), "\n  "));
}

std::string text_of(const ElementView& element) {
  std::string text = element.title + "\n";
  for (const ElementView::Value& value : element.values) {
    text += fmt::format("  {:22} {:27} {}\n", value.label, value.number.decimal, value.number.hex);
  }
  return text + fmt::format("  {}\n", fmt::join(element.errors, "\n  "));
}

std::string text_of(const FindingView& finding) {
  std::string text =
      fmt::format("{} {}{}: {}{}{}\n  {}\n", finding.id,
                  finding.severity.empty() ? "" : "[" + finding.severity + "] ", finding.subject,
                  finding.fault, finding.count.empty() ? "" : " (" + finding.count + ")",
                  finding.known ? " (known: " + indented(*finding.known) + ")" : "",
                  indented(finding.evidence));
  for (const std::string& sentence : finding.harm) {
    text += "  " + sentence + "\n";
  }
  text += "  " + finding.replay + "\n";
  return text + (finding.accept.empty() ? "" : "  If it is intended: " + finding.accept + "\n");
}

std::string text_of(const NoticeView& notice) {
  return fmt::format("{}: {}\n{}", notice.label, indented(notice.text),
                     notice.replay.empty() ? "" : "  " + notice.replay + "\n");
}

std::string text_of(const SweepView& sweep) {
  const std::string text = sweep.subject + ": " + sweep.summary;
  if (sweep.element) {
    return fmt::format("{}, in\n  {}\n  at {}", text, sweep.line, text_of(*sweep.element));
  }
  return text + (sweep.line.empty() ? "" : ", within " + sweep.line) + "\n";
}

std::string text_of(const ComparisonView& comparison) {
  std::string text = fmt::format("{}:\n  {}\n", titles::comparison, indented(comparison.summary));
  for (const ComparisonView::Difference& difference : comparison.differences) {
    text += fmt::format("  {:15}  {}: {}\n", difference.kind, difference.subject,
                        indented(difference.text));
  }
  return text;
}

std::string untested_text(const std::vector<std::string>& limits,
                          const std::vector<GapView>& gaps) {
  std::vector<std::string> lines = limits;
  for (const GapView& gap : gaps) {
    const bool lists_places = !gap.place_label.empty();
    lines.push_back(lists_places ? gap.title : fmt::format("{} ({})", gap.title, gap.example));
    if (!gap.explanation.empty()) {
      lines.push_back("  " + gap.explanation);
    }
    if (lists_places) {
      for (const GapView::Place& place : gap.places) {
        lines.push_back(fmt::format("  {}, {}: {}", gap.place_label, place.subject, place.detail));
      }
    }
  }
  return lines.empty()
             ? ""
             : indented(fmt::format("{}:\n{}", titles::untested, fmt::join(lines, "\n"))) + "\n";
}

std::string element_text(const Element& element) { return text_of(view_of(element)); }

std::string comparison_text(const Comparison& comparison) { return text_of(view_of(comparison)); }

std::string finding_text(const Finding& finding, bool is_ranked) {
  FindingView view = view_of(finding);
  view.count.clear();
  view.severity = is_ranked ? view.severity : "";
  return text_of(view);
}

std::string sweep_text(const Result& result) {
  const std::optional<SweepView> sweep = sweep_view_of(result);
  return sweep ? text_of(*sweep) : "";
}

std::string summary_text(const Report& report) {
  const ReportView view = view_of(report);
  return targets_text(view.targets) + closing_text(view);
}

std::string bench_text(const Report& report) {
  const ReportView view = view_of(report);
  std::string text;
  for (const TableView& table : view.bench.tables) {
    text += timings_text(table) + "\n";
  }
  for (const std::string& note : view.bench.notes) {
    text += note + "\n";
  }
  return text + closing_text(view);
}

}  // namespace ulpfuzz
