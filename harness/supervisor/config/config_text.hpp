// Readies the text of ulpfuzz.toml for toml++, which recurses without limit along a dotted key, and
// whose behaviour is undefined for some letters past ASCII where it expects a blank.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {

/// Of the string that `text` starts with, quotes included.
inline std::size_t length_of_toml_string(std::string_view text) {
  const char quote = text.front();
  const std::string close(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  std::size_t at = close.size();
  while (at < text.size() && !text.substr(at).starts_with(close)) {
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  }
  // A string of several lines may end in quotes of its own.
  return std::min(close.size() == 1 ? at + 1 : text.find_first_not_of(quote, at), text.size());
}

/// toml++ looks for blanks after a backslash that ends a line. The letters that it cannot take
/// there have two bytes.
inline std::string with_escaped_letters(std::string_view string) {
  std::string text;
  for (std::size_t at = 0; at < string.size(); ++at) {
    const std::string_view pair = string.substr(at, 2);
    const auto lead = static_cast<unsigned char>(pair.front());
    if (lead >= 0xC2 && lead <= 0xDF && (pair.back() & 0xC0) == 0x80) {
      text += fmt::format("\\u{:04x}", (lead & 0x1F) << 6 | (pair.back() & 0x3F));
      ++at;
    } else {
      text += pair.substr(0, lead == '\\' ? 2 : 1);
      at += lead == '\\' ? 1 : 0;
    }
  }
  return text;
}

/// Makes a space of each odd blank between tokens. Throws UsageError, naming `file` and the line.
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
    text += letter == '"' ? with_escaped_letters(token) : std::string(token);
    rest.remove_prefix(length);
  }
  return text;
}

}  // namespace ulpfuzz
