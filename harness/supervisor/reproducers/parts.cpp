#include "harness/supervisor/reproducers/parts.hpp"

#include <ranges>
#include <vector>

#include "core/util/text.hpp"
#include "harness/supervisor/reproducers/inlining.hpp"

namespace ulpfuzz::parts {

std::string needed(std::string_view file, std::string code) {
  const std::vector<std::string_view> all =
      split(file.substr(0, file.find("\n// @end\n")), "\n// @");
  std::string kept;
  // A part uses only earlier parts, so one pass from the last to the first finds all that are used.
  for (const std::string_view part : all | std::views::drop(1) | std::views::reverse) {
    const std::string_view name = part.substr(0, part.find('\n'));
    if (name.empty() || has_word(code, name)) {
      const std::string text = std::string(part.substr(name.size() + 1)) + "\n";
      kept.insert(0, text);
      code += text;
    }
  }
  return kept;
}

}  // namespace ulpfuzz::parts
