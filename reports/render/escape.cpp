#include "reports/render/escape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <fmt/format.h>

namespace ulpfuzz {
namespace {

constexpr std::uint32_t replacement = 0xfffd;

struct Character {
  std::uint32_t code = replacement;
  std::size_t bytes = 1;
};

bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// Decodes the first character of UTF-8 text. An invalid byte gives U+FFFD, with a length of 1.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) {
    return {lead, 1};
  }
  if (bytes == 1 || bytes > std::min<std::size_t>(4, text.size())) {
    return {};
  }
  std::uint32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_continuation_byte(byte)) {
      return {};
    }
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> least = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least.at(bytes) || code > 0x10ffff || surrogate ? Character{}
                                                                : Character{code, bytes};
}

bool is_hidden(std::uint32_t code) {
  const bool control =
      (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders || code == 0xfffe || code == 0xffff;
}

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

/// Returns a row of at least `least` backticks, longer than any row of backticks in the text.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (is_hidden(code)) {
      result += code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    } else {
      result += code == replacement ? "\xef\xbf\xbd" : text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return result;
}

// GitHub Actions obeys a line that starts with `::`, after any blanks, and `##[` anywhere in a
// line. Azure Pipelines obeys `##vso[`.
std::string log_text(std::string_view text) {
  std::string result;
  const std::string whole = printable(text);
  bool line_is_blank = true;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const char letter = whole[i];
    const bool starts_command =
        (line_is_blank && std::string_view(whole).substr(i).starts_with("::")) ||
        (letter == '[' && (result.ends_with("##") || result.ends_with("##vso")));
    result += starts_command ? fmt::format("\\u{:04x}", int{letter}) : std::string(1, letter);
    // Any character past ASCII may be a blank.
    const auto code = static_cast<unsigned char>(letter);
    line_is_blank = letter == '\n' || (line_is_blank && (code <= ' ' || code >= 0x80));
  }
  return result;
}

std::string clipped(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) {
    return std::string(text);
  }
  while (most_bytes > 0 && is_continuation_byte(text[most_bytes])) {
    --most_bytes;
  }
  return std::string(text.substr(0, most_bytes)) + "…";
}

std::string xml_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (is_among(letter, "&<>\"'")) {
      result += fmt::format("&#{};", int{letter});
    } else {
      result += letter;
    }
  }
  return result;
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : printable(text)) {
    if (is_among(letter, "\"\\\t\n")) {
      result += fmt::format("\\u{:04x}", int{letter});
    } else {
      result += letter;
    }
  }
  return result + '"';
}

std::string markdown_text(std::string_view text) {
  // GitHub looks for mentions and links after it has removed backslashes, so a backslash cannot
  // stop them. An invisible word joiner can.
  constexpr std::string_view joiner = "&#8288;";
  std::string result;
  for (const char letter : one_line(text)) {
    if ((letter == '/' && result.ends_with(':')) || (letter == '.' && result.ends_with("www"))) {
      result += joiner;
    }
    if (is_among(letter, "\\`*_[]<>|&~$#@")) {
      result += '\\';
    }
    result += letter;
    if (is_among(letter, "#@")) {
      result += joiner;
    }
  }
  return result;
}

std::string markdown_code(std::string_view text) {
  const std::string line = one_line(text);
  const std::string fence = fence_for(line, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || line.empty() ? " " : "", line);
}

std::string markdown_block(std::string_view text, std::string_view language) {
  const std::string lines = printable(text);
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence_for(lines, 3), language, lines,
                     lines.ends_with('\n') ? "" : "\n");
}

}  // namespace ulpfuzz
