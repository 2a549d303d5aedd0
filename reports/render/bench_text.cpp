#include "reports/render/bench_text.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/render/bench_remarks.hpp"
#include "reports/render/bench_tables.hpp"
#include "reports/render/markup/escape.hpp"

namespace ulpfuzz {
namespace {

std::string table_text(const Table& table) {
  std::vector<std::size_t> widths(table.headings.size());
  const auto widen = [&](const Cells& cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      widths[i] = std::max(widths[i], cells[i].size());
    }
  };
  const auto row = [&](const Cells& cells) {
    std::string text = fmt::format("  {:{}}", cells.front(), widths.front());
    for (std::size_t i = 1; i + 1 < cells.size(); ++i) {
      text += fmt::format("  {:>{}}", cells[i], widths[i]);
    }
    return text + (cells.back().empty() ? "" : "  " + cells.back()) + "\n";
  };
  widen(table.headings);
  for (const Table::Group& group : table.groups) {
    std::ranges::for_each(group.rows, widen);
  }
  std::string text = table.title + "\n" + row(table.headings);
  for (const Table::Group& group : table.groups) {
    text += group.line + "\n";
    for (const Cells& cells : group.rows) {
      text += row(cells);
    }
  }
  return text;
}

std::string markdown_row(std::string_view first, const Cells& cells) {
  std::string text = "| " + markdown_text(first) + " |";
  for (const std::string& cell : cells) {
    text += " " + markdown_text(cell) + " |";
  }
  return text + "\n";
}

std::string table_markdown(const Table& table) {
  std::string text =
      fmt::format("\n### {}\n\n{}|---|---|", table.title, markdown_row("Case", table.headings));
  for (std::size_t i = 2; i < table.headings.size(); ++i) {
    text += "---:|";
  }
  text += "---|\n";
  for (const Table::Group& group : table.groups) {
    for (const Cells& cells : group.rows) {
      text += markdown_row(&cells == &group.rows.front() ? group.line : "", cells);
    }
  }
  return text;
}

}  // namespace

std::string bench_text(const Report& report) {
  if (report.benchmarks.empty()) {
    return "";
  }
  std::string text;
  for (const Table& table : bench_tables(report)) {
    text += table_text(table) + "\n";
  }
  for (const std::string& note : bench_notes(report)) {
    text += note + "\n";
  }
  return text;
}

std::string bench_markdown(const Report& report) {
  std::string text = "**" + markdown_text(headline_of(report)) + "**\n";
  for (const Table& table : bench_tables(report)) {
    text += table_markdown(table);
  }
  text += "\n";
  for (const std::string& note : bench_notes(report)) {
    text += "- " + markdown_text(note) + "\n";
  }
  return text;
}

}  // namespace ulpfuzz
