#include "harness/supervisor/reproducers/inlining.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t largest_source = std::int64_t{64} << 20;

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Takes the first identifier off a text, with the punctuation before it.
std::string_view next_identifier(std::string_view& text) {
  const auto* const first = std::ranges::find_if(text, is_name_letter);
  const std::string_view name(first, std::find_if_not(first, text.end(), is_name_letter));
  text = {name.end(), text.end()};
  return name;
}

struct SourceLine {
  std::string_view text;
  std::string code;            ///< Without comments and trailing blanks.
  std::string directive = {};  ///< `include`, for `#include "a.h"`.
  std::string argument = {};   ///< `"a.h"`

  [[nodiscard]] bool is_pragma_once() const { return directive == "pragma" && argument == "once"; }
  [[nodiscard]] std::string header() const {
    return directive != "include" || argument.empty()
               ? ""
               : argument.substr(1, argument.find_first_of("\">", 1) - 1);
  }
};

/// `in_comment` carries a block comment from one line to the next.
std::string without_comments(std::string_view line, bool& in_comment) {
  std::string code;
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = line.substr(at);
    if (!in_string && rest.starts_with(in_comment ? "*/" : "/*")) {
      in_comment = !in_comment;
      ++at;
    } else if (!in_string && !in_comment && rest.starts_with("//")) {
      break;
    } else if (!in_comment) {
      // An escaped quote, or the character '"', neither opens nor closes a string.
      const bool is_pair = line[at] == '\\' || (!in_string && rest.starts_with("'\""));
      in_string = in_string != (line[at] == '"');
      code += rest.substr(0, is_pair ? 2 : 1);
      at += is_pair ? 1 : 0;
    }
  }
  return code.substr(0, code.find_last_not_of(" \t\r") + 1);
}

std::vector<SourceLine> source_lines(std::string_view source) {
  std::vector<SourceLine> lines;
  bool in_comment = false;
  for (const std::string_view text : split(source, "\n")) {
    SourceLine& line = lines.emplace_back(SourceLine{text, without_comments(text, in_comment)});
    std::string_view code = trimmed(line.code);
    if (code.starts_with('#')) {
      line.directive = next_identifier(code);
      line.argument = trimmed(code);
    }
  }
  return lines;
}

/// An `#ifndef NAME` or `#if !defined(NAME)`, followed by `#define NAME`, that encloses all the
/// code of a file.
struct IncludeGuard {
  std::string name;
  const SourceLine* opening = nullptr;
  const SourceLine* closing = nullptr;
};

/// Returns an empty name if the file has no guard.
IncludeGuard include_guard_of(const std::vector<SourceLine>& lines) {
  std::vector<const SourceLine*> code;
  for (const SourceLine& line : lines) {
    if (!line.code.empty() && !line.is_pragma_once()) {
      code.push_back(&line);
    }
  }
  if (code.size() < 3 || code[1]->directive != "define") {
    return {};
  }
  std::string_view definition = code[1]->argument;
  const std::string name(next_identifier(definition));
  std::string condition = code[0]->directive + code[0]->argument;
  std::erase_if(condition, [](char c) { return c == ' ' || c == '\t' || c == '(' || c == ')'; });
  if (condition != "ifndef" + name && condition != "if!defined" + name) {
    return {};
  }
  int depth = 0;
  for (const SourceLine* line : code) {
    depth += line->directive.starts_with("if") ? 1 : (line->directive == "endif" ? -1 : 0);
    if (depth == 0 || (depth == 1 && line->directive.starts_with("el"))) {
      return line == code.back() ? IncludeGuard{name, code.front(), line} : IncludeGuard{};
    }
  }
  return {};
}

}  // namespace

bool has_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && is_name_letter(text[at]);
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) {
      return true;
    }
  }
  return false;
}

void Inliner::follow(std::string_view directive, std::string_view argument) {
  if ((directive.starts_with("el") || directive == "endif") && !branches_.empty()) {
    branches_.pop_back();
  }
  if (directive.starts_with("if") || directive.starts_with("el")) {
    branches_.push_back(++branch_count_);
  }
  if (directive == "undef") {
    std::erase_if(copies_, [&](const Copy& copy) { return copy.guard == argument; });
  }
}

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the includes; `being_read_` stops cycles.
std::string Inliner::own(const fs::path& path) {
  const fs::path file = weakly_canonical(path);
  const auto is_compiled_before_this = [&](const Copy& copy) {
    return copy.file == file &&
           std::ranges::mismatch(copy.branches, branches_).in1 == copy.branches.end();
  };
  if (std::ranges::any_of(copies_, is_compiled_before_this) || !being_read_.insert(file).second) {
    return "";
  }
  std::string source = read_file(path, largest_source);
  source.erase(0, source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  const std::vector<SourceLine> lines = source_lines(source);
  const IncludeGuard guard = include_guard_of(lines);
  const bool has_pragma_once = std::ranges::any_of(lines, &SourceLine::is_pragma_once);
  // `#pragma once` has no effect within one file, so a header that may be repeated gets a guard.
  const bool needs_guard =
      has_pragma_once && guard.name.empty() &&
      (!branches_.empty() || std::ranges::count(copies_, file, &Copy::file) > 0);
  if (has_pragma_once || !guard.name.empty()) {
    copies_.push_back({file, guard.name, branches_});
  }

  std::vector<std::string> folders = {path.parent_path()};
  folders.insert(folders.end(), folders_.begin(), folders_.end());
  std::string text;
  for (const SourceLine& line : lines) {
    if (&line != guard.opening && &line != guard.closing) {
      follow(line.directive, line.argument);
    }
    const std::string header = line.header();
    const auto holds_it = [&](const fs::path& folder) { return is_regular_file(folder / header); };
    const auto folder = !header.empty() && line.argument.starts_with('"')
                            ? std::ranges::find_if(folders, holds_it)
                            : folders.end();
    if (header.starts_with("ulpfuzz/")) {
      wanted_.insert(header);
    } else if (folder != folders.end()) {
      text += own(fs::path(*folder) / header);
    } else if (!line.is_pragma_once() && (!line.text.empty() || !text.ends_with("\n\n"))) {
      text.append(line.text).append("\n");
    }
  }
  being_read_.erase(file);
  return needs_guard ? fmt::format("#ifndef ONCE_{0:016X}\n#define ONCE_{0:016X}\n{1}#endif\n",
                                   hash_text(file.string()), text)
                     : text;
}

// NOLINTNEXTLINE(misc-no-recursion): likewise.
std::string Inliner::api(const std::string& header) {
  if (!api_written_.insert(header).second) {
    return "";
  }
  const std::string source = read_file(home_folder() / "include" / header, largest_source);
  std::string text;
  for (const SourceLine& line : source_lines(source)) {
    if (line.header().starts_with("ulpfuzz/")) {
      text += api(line.header());
    } else if (!line.code.empty() && !line.is_pragma_once()) {
      text.append(line.code).append("\n");
    }
  }
  return text;
}

}  // namespace ulpfuzz
