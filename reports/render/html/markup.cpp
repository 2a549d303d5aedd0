#include "reports/render/html/markup.hpp"

#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/render/escape.hpp"

namespace ulpfuzz::html {

std::string Html::escaped(std::string_view text) { return xml_text(text); }

Html Html::raw(Markup markup) {
  Html html;
  html.source_ = markup.source;
  return html;
}

Html Html::fill(Markup pattern, std::initializer_list<Html> parts) {
  const std::vector<std::string_view> pieces = split(pattern.source, "{}");
  if (pieces.size() != parts.size() + 1) {
    throw std::logic_error(fmt::format("{} parts do not fit {}", parts.size(), pattern.source));
  }
  Html html;
  auto piece = pieces.begin();
  html.source_ = *piece++;
  for (const Html& part : parts) {
    html.source_.append(part.source_).append(*piece++);
  }
  return html;
}

Html Html::json_script(Markup id, std::string_view json) {
  // A browser does not decode entities in a script. JSON has `<` only in strings, where its own
  // escape works.
  Html data;
  data.source_ = fmt::format("{}", fmt::join(split(json, "<"), "\\u003c"));
  return fill(R"(<script type="application/json" id="{}">{}</script>)", {raw(id), data});
}

Html tag(Markup name, const Html& content, std::string_view css_class) {
  const Html attribute = css_class.empty() ? Html() : Html::fill(R"( class="{}")", {css_class});
  return Html::fill("<{}{}>{}</{}>", {Html::raw(name), attribute, content, Html::raw(name)});
}

}  // namespace ulpfuzz::html
