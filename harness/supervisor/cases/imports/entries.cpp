#include "harness/supervisor/cases/imports/entries.hpp"

#include <algorithm>
#include <cctype>

#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cases/corpus_file.hpp"

namespace ulpfuzz {
namespace {

Entry call_entry(const std::string& place, std::string_view line) {
  Entry entry{place, std::string(line)};
  try {
    entry.call = parse_call(line);
  } catch (const UsageError& error) {
    entry.flaw = error.what();
  }
  return entry;
}

std::optional<Entry> workload_entry(const std::string& place, std::string_view line) {
  if (line.empty()) {
    return std::nullopt;
  }
  try {
    Entry entry{.place = place, .text = std::string(line), .workload = parse_workload(line)};
    return entry.workload
               ? entry
               : throw UsageError("write each workload as one line of JSON, with its \"axes\"");
  } catch (const UsageError& error) {
    throw UsageError(place + ": " + error.what());
  }
}

std::optional<Entry> entry_of(const std::string& place, std::string_view line) {
  if (line.starts_with("paddle.")) {
    return call_entry(place, line);
  }
  line = trimmed(line.substr(0, line.find('#')));
  std::string_view after_first = line;
  const std::string_view first = next_word(after_first);
  const std::string rest(trimmed(after_first));
  if (lower_case(first) == "format") {
    try {
      check_format_line(line);
    } catch (const UsageError& error) {
      throw UsageError(place + ": " + error.what());
    }
    return std::nullopt;
  }
  if (!line.empty() && (rest.empty() || std::isalpha(static_cast<unsigned char>(line[0])) == 0)) {
    throw UsageError(place + ": this is no case line, such as 'softmax f16 64x1024', no call " +
                     "that starts with 'paddle.', and no start of JSON; remove it");
  }
  if (first.find('/') != std::string_view::npos) {
    return Entry{place, rest, std::string(first)};
  }
  return line.empty() ? std::nullopt : std::optional(Entry{place, std::string(line)});
}

}  // namespace

std::vector<Entry> parse_entries(std::string_view text, const std::string& file) {
  const bool is_json = trimmed(text).find_first_of("[{") == 0;
  if (is_json && (trimmed(text).front() == '[' || text.find("\"axes\"") == text.npos)) {
    return parse_benchmark(text, file);
  }
  std::vector<Entry> entries;
  int number = 0;
  for (const std::string_view line : split(text, "\n")) {
    const std::string place = file + ":" + std::to_string(++number);
    if (auto entry =
            is_json ? workload_entry(place, trimmed(line)) : entry_of(place, trimmed(line))) {
      entries.push_back(std::move(*entry));
    }
  }
  return entries;
}

}  // namespace ulpfuzz
