// The files of page/, which Embed.cmake joins.
#pragma once

#include <string_view>

namespace ulpfuzz::html {

struct Asset {
  std::string_view text;
  std::string_view hash;  ///< By which the page's policy admits it, and nothing else.
};

extern const Asset style;
extern const Asset script;

}  // namespace ulpfuzz::html
