// Escapes text for each output format. Names and messages come from plugins and can hold any bytes,
// which must never become markup or commands.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ulpfuzz {

/// Returns valid UTF-8 that XML allows. Invalid bytes become U+FFFD. Control characters other than
/// tab and newline become escapes, as do characters that reorder text and could disguise a command.
std::string printable(std::string_view text);

/// Like `printable`, and also escapes what a CI system would read as a command, such as
/// `::error::`.
std::string log_text(std::string_view text);

/// Cuts the text to at most `most_bytes`, between characters, and adds an ellipsis if it was cut.
std::string clipped(std::string_view text, std::size_t most_bytes);

/// For the content or a quoted attribute of an element of XML or HTML.
std::string xml_text(std::string_view text);

/// A JSON string, with its quotes.
std::string json_string(std::string_view text);

/// For part of a line or a table's cell. GitHub finds no mention, reference or link in it.
std::string markdown_text(std::string_view text);

/// A code span, for use outside tables.
std::string markdown_code(std::string_view text);

/// A fenced block, which must start a line.
std::string markdown_block(std::string_view text, std::string_view language);

}  // namespace ulpfuzz
