#include "core/util/input.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::array<std::string_view, 8> blanks = {" ",  "\t", "\r",       "\n",
                                                    "\v", "\f", "\xC2\xA0", byte_order_mark};

std::size_t trailing_blank(std::string_view text) {
  const auto* const blank =
      std::ranges::find_if(blanks, [&](std::string_view one) { return text.ends_with(one); });
  return blank == blanks.end() ? 0 : blank->size();
}

std::string place_of(const std::string& file, std::string_view text, std::size_t offset) {
  return fmt::format("{}:{}", file, 1 + std::ranges::count(text.substr(0, offset), '\n'));
}

/// Whether `word` continues the last of `words` despite the blank between them, as in `axis= 1`,
/// `(1, 2)` and `2 x 3`.
bool goes_on(const std::vector<std::string>& words, std::string_view word) {
  constexpr std::size_t up_to_the_shapes = 3;
  const std::string& last = words.back();
  const bool is_extent =
      words.size() == up_to_the_shapes && word.find_first_of("=.") == std::string_view::npos;
  const bool opens_shape = words.size() == up_to_the_shapes - 1 && word.starts_with('(');
  return std::string_view("=,:([").find(last.back()) != std::string_view::npos ||
         (word.find_first_of("=,:()]") == 0 && !opens_shape) ||
         (last.ends_with("..") && word.find('=') == std::string_view::npos) ||
         word.starts_with("..") || (is_extent && (last.ends_with('x') || word.starts_with('x')));
}

}  // namespace

std::size_t leading_blank(std::string_view text) {
  if (text.empty() || (text.front() > ' ' && text.front() <= '~')) {
    return 0;
  }
  const auto* const blank =
      std::ranges::find_if(blanks, [&](std::string_view one) { return text.starts_with(one); });
  return blank == blanks.end() ? 0 : blank->size();
}

std::string_view trimmed(std::string_view text) {
  while (const std::size_t size = leading_blank(text)) {
    text.remove_prefix(size);
  }
  while (const std::size_t size = trailing_blank(text)) {
    text.remove_suffix(size);
  }
  return text;
}

std::string_view next_word(std::string_view& text) {
  while (const std::size_t size = leading_blank(text)) {
    text.remove_prefix(size);
  }
  std::size_t end = 0;
  while (end < text.size() && leading_blank(text.substr(end)) == 0) {
    ++end;
  }
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

std::string shortened(std::string_view text, std::size_t longest) {
  if (text.size() <= longest) {
    return std::string(text);
  }
  while (longest > 0 && (text[longest] & 0xC0) == 0x80) {
    --longest;
  }
  return std::string(text.substr(0, longest)) + "...";
}

Shape parse_integer_list(std::string_view text) {
  if (text.size() > 2 && text.find_first_of("([") == 0 &&
      text.find_last_of(")]") == text.size() - 1) {
    text = text.substr(1, text.size() - 2);
    text.remove_suffix(text.size() > 1 && text.ends_with(',') ? 1 : 0);
  }
  Shape numbers;
  for (const std::string_view part : split(text, ",")) {
    numbers.push_back(parse_integer(part));
  }
  return numbers;
}

std::vector<std::string> case_words(std::string_view line) {
  std::vector<std::string> words;
  for (std::string word; !(word = lower_case(next_word(line))).empty();) {
    // `x = 1` is a setting, and `2 x 3` a shape.
    std::string_view rest = line;
    if (next_word(rest).starts_with('=') && !word.ends_with('=')) {
      word += lower_case(next_word(line));
    }
    if (!words.empty() && goes_on(words, word)) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::string from = lower_case(a);
  const std::string to = lower_case(b);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({above[j] + (from[i] == to[j] ? 0 : 1), above[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j]) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

std::string plain_text(std::string_view bytes, const std::string& file) {
  if (const std::size_t nul = bytes.find('\0'); nul != std::string_view::npos) {
    throw UsageError(place_of(file, bytes, nul) +
                     ": this has a NUL byte, as UTF-16 does; save it as UTF-8 text");
  }
  std::string text(bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  // CRCRLF comes from writing CRLF to a file in text mode on Windows.
  for (const std::string_view line_end : {"\r\r\n", "\r\n", "\r"}) {
    boost::replace_all(text, line_end, std::string_view("\n"));
  }
  // Files that were concatenated have a byte order mark before each part.
  boost::replace_all(text, fmt::format("\n{}", byte_order_mark), std::string_view("\n"));
  return text;
}

std::string read_text(const std::filesystem::path& path, std::int64_t most_bytes) {
  std::error_code error;
  if (const std::uintmax_t size = file_size(path, error);
      !error && std::cmp_greater(size, most_bytes)) {
    throw UsageError(fmt::format("{} is larger than {}; check that it is the file you meant",
                                 path.string(), spell_bytes(most_bytes)));
  }
  return plain_text(read_file(path, most_bytes), path.string());
}

void check_json_nesting(std::string_view text, const std::string& file) {
  constexpr int deepest = 32;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string) {
      in_string = letter != '"';
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '"') {
      in_string = true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > deepest) {
      throw UsageError(fmt::format(
          "{}: this is nested more deeply than {} levels; check that it is the file you meant",
          text.find('\n') == std::string_view::npos ? file : place_of(file, text, at), deepest));
    }
  }
}

}  // namespace ulpfuzz
