// HTML as a type, so that a plain string cannot reach the page without being escaped.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ulpfuzz::html {

/// HTML that is written in our source code. The constructor runs at compile time, so text from a
/// plugin or a file can never become a `Markup`.
struct Markup {
  consteval Markup(const char* literal) : source(literal) {}

  std::string_view source;
};

/// A piece of the page. Converting any string to `Html` escapes it. Tags come only from `Markup`.
class Html {
 public:
  Html() = default;

  /// Escapes the text, for the content of an element or the value of a quoted attribute.
  template <std::convertible_to<std::string_view> Text>
  Html(const Text& text) : source_(escaped(text)) {}

  /// Takes the markup as it is.
  static Html raw(Markup markup);

  /// Replaces each `{}` in the pattern with the next part.
  static Html fill(Markup pattern, std::initializer_list<Html> parts);

  /// A script element that holds data. The JSON cannot end the element, whatever it contains.
  static Html json_script(Markup id, std::string_view json);

  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

  Html& operator+=(const Html& more) {
    source_ += more.source_;
    return *this;
  }

  friend Html operator+(Html left, const Html& right) {
    left += right;
    return left;
  }

 private:
  static std::string escaped(std::string_view text);

  std::string source_;
};

/// `<name class="css_class">content</name>`
Html tag(Markup name, const Html& content, std::string_view css_class = "");

}  // namespace ulpfuzz::html
