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

/// For messages: cut between characters, with `...` for the rest.
std::string shortened(std::string_view text, std::size_t longest = 80);

/// `1,2`, `(1,2)`, `[1,2]` or `(1,)`. Throws UsageError.
Shape parse_integer_list(std::string_view text);

/// The words of a case line, in lower case. Blanks beside punctuation do not part words.
std::vector<std::string> case_words(std::string_view line);

/// The letters to add, drop, change or swap with a neighbour, whatever their case.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// With LF for line ends and no byte order mark before any line; lines keep their numbers. Throws
/// UsageError, naming `file` and the line, for UTF-16 and other bytes that are no text.
std::string plain_text(std::string_view bytes, const std::string& file);

/// The file as `plain_text`. One that is larger than `most_bytes` is refused unread.
std::string read_text(const std::filesystem::path& path, std::int64_t most_bytes);

/// Throws UsageError, naming `file` and any line of several, if brackets lie more than 32 deep. A
/// parser would take memory for each level, and stack to copy or print them.
void check_json_nesting(std::string_view text, const std::string& file);

}  // namespace ulpfuzz
