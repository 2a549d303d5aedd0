#include "harness/supervisor/cases/corpus_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// Whether the line's op is unknown here, but may be a formula in a plugin that is not loaded. The
/// target and the case must name the same op, since a typo is unlikely to be in both.
bool is_of_another_plugin(std::string_view line, const Capabilities& capabilities) {
  const std::string_view target = next_word(line);
  const std::string op = lower_case(next_word(line));
  return target.starts_with(op + "/") &&
         std::ranges::count(capabilities.signatures, op, &Signature::name) == 0;
}

}  // namespace

void check_format_line(std::string_view line) {
  const std::string keyword = lower_case(next_word(line));
  const std::string_view number = next_word(line);
  if (keyword != "format" || number.empty() || !next_word(line).empty()) {
    throw UsageError(fmt::format("put the line 'format {}' before the first case", corpus_format));
  }
  if (parse_integer(number) != corpus_format) {
    throw UsageError(fmt::format("this ulpfuzz reads format {}, not {}; use a newer one",
                                 corpus_format, shortened(number)));
  }
}

StoredCase parse_stored_case(std::string_view line, const Capabilities& capabilities) {
  const std::string target(next_word(line));
  const std::size_t slash = target.find('/');
  if (slash == std::string::npos || slash + 1 == target.size()) {
    throw UsageError("write a target and then a case, as in: exp/mine exp f32 1 values=[88]");
  }
  Case test = parse_case(line, capabilities.signatures);
  if (test.op != target.substr(0, slash)) {
    throw UsageError(fmt::format("the case is of {}, but the target is {}; change one of them",
                                 test.op, shortened(target)));
  }
  const auto loaded = std::ranges::find(capabilities.targets, target, &TargetInfo::name);
  if (test.variant.empty() && loaded != capabilities.targets.end() && !loaded->variants.empty()) {
    test.variant = loaded->variants.front();
  }
  return {target, std::move(test)};
}

std::string line_of(const StoredCase& stored, const Capabilities& capabilities) {
  return stored.target + " " +
         to_line(stored.test, find_signature(capabilities.signatures, stored.test.op));
}

CorpusFile parse_corpus(std::string_view text, const std::string& file,
                        const Capabilities& capabilities) {
  CorpusFile corpus;
  int number = 0;
  for (std::string_view line : split(text, "\n")) {
    ++number;
    line = line.substr(0, line.find('#'));
    std::string_view rest = line;
    const std::string first = lower_case(next_word(rest));
    if (first.empty()) {
      continue;
    }
    const std::string place = fmt::format("{}:{}", file, number);
    try {
      // The `format` line may appear again if several files were concatenated.
      if (first == "format" || !corpus.has_format) {
        check_format_line(line);
        corpus.has_format = true;
      } else if (is_of_another_plugin(line, capabilities)) {
        corpus.unread.push_back(
            {.target = std::string(next_word(line)), .test = {}, .place = place});
      } else {
        corpus.cases.emplace_back(parse_stored_case(line, capabilities)).place = place;
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", place, error.what()));
    }
  }
  return corpus;
}

}  // namespace ulpfuzz
