// The style sheets and scripts in page/, which Embed.cmake joins and compiles into the program.
#pragma once

#include <string_view>

#include "reports/render/html/markup.hpp"

namespace ulpfuzz::html {

struct Asset {
  Markup text;
  std::string_view hash;  ///< The page's content security policy allows only this hash.
};

extern const Asset style;
extern const Asset script;

}  // namespace ulpfuzz::html
