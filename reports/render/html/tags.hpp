// The pieces that the page is put together from. A parameter named `text` is escaped, and one named
// `html` is not.
#pragma once

#include <string>
#include <string_view>

namespace ulpfuzz::html {

std::string wrapped(std::string_view tag, std::string_view html, std::string_view kind = "");

std::string tagged(std::string_view tag, std::string_view text, std::string_view kind = "");

/// `tone` is `pass`, `fail`, `warn` or empty.
std::string badge(std::string_view text, std::string_view tone = "");

/// A command, which the script gives a button that copies it. Nothing for an empty one.
std::string command(std::string_view text);

/// An entry of a description list. Nothing for an empty value.
std::string term(std::string_view name, std::string_view text, std::string_view kind = "");

/// In a box that scrolls sideways, so that the page does not.
std::string table(std::string_view html, std::string_view kind);

}  // namespace ulpfuzz::html
