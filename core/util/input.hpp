// Text that users hand in, however it was typed and saved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <ulpfuzz/shape.hpp>

namespace ulpfuzz {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// How many bytes the first character takes if it is a blank, and else 0. Line ends count, and so
/// do the no-break space and the byte order mark, which come along with pasted text.
std::size_t leading_blank(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Takes the first word off a text.
std::string_view next_word(std::string_view& text);

/// Shortens a text for a message. It never splits a character, and marks the cut with `...`.
std::string shortened(std::string_view text, std::size_t longest = 80);

/// `1,2`, `(1,2)`, `[1,2]` or `(1,)`. Throws UsageError.
Shape parse_integer_list(std::string_view text);

/// Splits a case line into lower-case words. A blank beside punctuation does not end a word.
std::vector<std::string> case_words(std::string_view line);

/// Counts the letters to add, drop, change or swap to turn `a` into `b`, ignoring letter case.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// Converts line ends to LF and removes byte order marks. Lines keep their numbers. Throws
/// UsageError, with `file` and the line, for UTF-16 and other bytes that are not text.
std::string plain_text(std::string_view bytes, const std::string& file);

/// Reads a file and applies `plain_text`. A file larger than `most_bytes` is refused unread.
std::string read_text(const std::filesystem::path& path, std::int64_t most_bytes);

/// Throws UsageError if brackets are nested more than 32 deep. The message names `file`, and the
/// line if there are several. Deeper nesting could exhaust the memory or the stack.
void check_json_nesting(std::string_view text, const std::string& file);

}  // namespace ulpfuzz
