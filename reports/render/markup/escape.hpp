// Names and messages come from plugins and can hold any bytes. These keep them text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ulpfuzz {

/// Valid UTF-8 that XML allows. Bad bytes become U+FFFD. Control characters other than tab and
/// newline are spelled out, as are those that reorder text and so could disguise a command.
std::string printable(std::string_view text);

/// As `printable`, and no CI system takes a line of it for a command, such as `::error::`.
std::string log_text(std::string_view text);

/// At most that many bytes of it, with an ellipsis if it was cut.
std::string clipped(std::string_view text, std::size_t most_bytes);

/// For the content or a quoted attribute of an element of XML or HTML.
std::string xml_text(std::string_view text);

/// With its quotes, and safe inside a script element.
std::string json_string(std::string_view text);

/// For part of a line or a table's cell. GitHub finds no mention, reference or link in it.
std::string markdown_text(std::string_view text);

/// A code span, for use outside tables.
std::string markdown_code(std::string_view text);

/// A fenced block, which must start a line.
std::string markdown_block(std::string_view text, std::string_view language);

}  // namespace ulpfuzz
