#include "reports/render/html/tags.hpp"

#include <fmt/format.h>

#include "reports/render/markup/escape.hpp"

namespace ulpfuzz::html {

std::string wrapped(std::string_view tag, std::string_view html, std::string_view kind) {
  return kind.empty() ? fmt::format("<{0}>{1}</{0}>", tag, html)
                      : fmt::format("<{0} class=\"{2}\">{1}</{0}>", tag, html, kind);
}

std::string tagged(std::string_view tag, std::string_view text, std::string_view kind) {
  return wrapped(tag, xml_text(text), kind);
}

std::string badge(std::string_view text, std::string_view tone) {
  return tagged("span", text, fmt::format("badge {}", tone));
}

std::string command(std::string_view text) {
  return text.empty() ? "" : wrapped("div", wrapped("pre", tagged("code", text)), "command");
}

std::string term(std::string_view name, std::string_view text, std::string_view kind) {
  return text.empty() ? "" : tagged("dt", name) + tagged("dd", text, kind);
}

std::string table(std::string_view html, std::string_view kind) {
  return wrapped("div", wrapped("table", html, kind), "scroll") + "\n";
}

}  // namespace ulpfuzz::html
