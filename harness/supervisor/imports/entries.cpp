#include "harness/supervisor/imports/entries.hpp"

#include <algorithm>
#include <cctype>

#include <ulpfuzz/text.hpp>

#include "harness/supervisor/corpus.hpp"

namespace ulpfuzz {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string_view trimmed(std::string_view text) {
  // Files that were joined have a mark before each part.
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

Entry call_entry(const std::string& place, std::string_view line) {
  Entry entry{place, std::string(line)};
  try {
    entry.call = parse_call(line);
  } catch (const UsageError& error) {
    entry.flaw = error.what();
  }
  return entry;
}

std::optional<Entry> entry_of(const std::string& place, std::string_view line) {
  if (line.starts_with("paddle.")) {
    return call_entry(place, line);
  }
  line = trimmed(line.substr(0, line.find('#')));
  const std::string_view first = line.substr(0, line.find_first_of(blanks));
  const std::string rest(trimmed(line.substr(first.size())));
  if (lower_case(first) == "format") {
    if (rest != std::to_string(corpus_format)) {
      throw UsageError(place + ": this ulpfuzz reads format " + std::to_string(corpus_format) +
                       ", not '" + rest + "'; use a newer one");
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
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    throw UsageError(file + ":" +
                     std::to_string(1 + std::ranges::count(text.substr(0, nul), '\n')) +
                     ": this has a NUL byte, as UTF-16 does; save it as UTF-8 text");
  }
  if (trimmed(text).find_first_of("[{") == 0) {
    return parse_benchmark(text, file);
  }
  std::vector<Entry> entries;
  int number = 0;
  const char* const newline = text.find('\n') == std::string_view::npos ? "\r" : "\n";
  for (const std::string_view line : split(text, newline)) {
    if (auto entry = entry_of(file + ":" + std::to_string(++number), trimmed(line))) {
      entries.push_back(std::move(*entry));
    }
  }
  return entries;
}

}  // namespace ulpfuzz
