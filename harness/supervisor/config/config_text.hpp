// Checks the text of ulpfuzz.toml for two kinds of input that toml++ cannot parse safely.
//
// - toml++ recurses without limit along a dotted key, so a long key overflows the stack.
// - Its test for whitespace has undefined behaviour for some non-ASCII letters, such as `é`. It
//   applies that test between tokens, and after a backslash that ends a line in a string.
//
// So deep nesting is refused, and so is non-ASCII text outside strings and comments. In a
// double-quoted string, each non-ASCII letter is replaced with its escape sequence.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {

/// Returns the length of the string that `text` starts with, including its quotes.
inline std::size_t length_of_toml_string(std::string_view text) {
  const char quote = text.front();
  const std::string close(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  std::size_t at = close.size();
  while (at < text.size() && !text.substr(at).starts_with(close)) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  // The contents of a multi-line string may end in a quote, as in """say "so"""".
  return std::min(close.size() == 1 ? at + 1 : text.find_first_not_of(quote, at), text.size());
}

inline std::string with_escaped_letters(std::u32string_view letters) {
  std::string text;
  for (const std::uint32_t letter : letters) {
    text += letter < 0x80 ? std::string(1, static_cast<char>(letter))
                          : fmt::format("\\U{:08x}", letter);
  }
  return text;
}

/// Returns the text in a form that is safe for toml++. Other blanks between tokens, such as a
/// pasted no-break space, become spaces. Throws UsageError, naming `file` and the line.
inline std::string screened_toml(std::string_view rest, const std::string& file) {
  constexpr int deepest = 16;
  std::string text;
  const auto refuse = [&](std::string_view problem) {
    throw UsageError(fmt::format("{}:{}: {}", file, 1 + std::ranges::count(text, '\n'), problem));
  };
  int brackets = 0;
  int dots = 0;
  while (!rest.empty()) {
    const char letter = rest.front();
    std::size_t length = 1;
    if (letter == '"' || letter == '\'') {
      length = length_of_toml_string(rest);
    } else if (letter == '#') {
      length = std::min(rest.find('\n'), rest.size());
    } else if (const std::size_t blank = leading_blank(rest); blank > 0 && letter != '\n') {
      text += ' ';
      rest.remove_prefix(blank);
      continue;
    } else if (static_cast<unsigned char>(letter) > '~') {
      refuse("this is not TOML: only ASCII may stand outside quotes; use straight ones, \"so\"");
    }
    brackets += letter == '[' || letter == '{' ? 1 : (letter == ']' || letter == '}' ? -1 : 0);
    dots = letter == '\n' || letter == '=' || letter == ',' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (brackets > deepest || dots >= deepest) {
      refuse(
          fmt::format("this is nested more deeply than {} levels; no setting needs that", deepest));
    }
    const std::string_view token = rest.substr(0, length);
    try {
      namespace conv = boost::locale::conv;
      const std::u32string letters = conv::utf_to_utf<char32_t>(std::string(token), conv::stop);
      text += letter == '"' ? with_escaped_letters(letters) : std::string(token);
    } catch (const boost::locale::conv::conversion_error&) {
      refuse("this is not UTF-8; save the file as UTF-8 text");
    }
    rest.remove_prefix(length);
  }
  return text;
}

}  // namespace ulpfuzz
