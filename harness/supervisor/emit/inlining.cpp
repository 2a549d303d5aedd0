#include "harness/supervisor/emit/inlining.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include <ulpfuzz/files.hpp>
#include <ulpfuzz/text.hpp>

#include "harness/supervisor/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t largest_source = std::int64_t{64} << 20;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// What follows `#name`, or nothing if the line is no such directive.
std::string_view directive(std::string_view line, std::string_view name) {
  line = trimmed(line);
  const std::string_view rest = line.starts_with('#') ? trimmed(line.substr(1)) : "";
  return rest.starts_with(name) ? trimmed(rest.substr(name.size())) : "";
}

std::string included_by(std::string_view line) {
  const std::string_view rest = directive(line, "include");
  return rest.empty() ? "" : std::string(rest.substr(1, rest.find_first_of("\">", 1) - 1));
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) {
      return true;
    }
  }
  return false;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): as deep as the includes, and never round a cycle.
std::string Inliner::own(const fs::path& path) {
  const fs::path identity = weakly_canonical(path);
  if (!closed_.insert(identity).second) {
    return "";
  }
  std::string source = read_file(path, largest_source);
  source.erase(0, source.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  std::vector<std::string> folders = {path.parent_path()};
  folders.insert(folders.end(), folders_.begin(), folders_.end());
  std::string text;
  bool only_once = false;
  for (const std::string_view line : split(source, "\n")) {
    const std::string header = included_by(line);
    const auto holds_it = [&](const fs::path& folder) { return is_regular_file(folder / header); };
    const auto folder = directive(line, "include").starts_with('"')
                            ? std::ranges::find_if(folders, holds_it)
                            : folders.end();
    if (directive(line, "pragma") == "once") {
      only_once = true;
    } else if (header.starts_with("ulpfuzz/")) {
      wanted_.insert(header);
    } else if (folder != folders.end()) {
      text += own(fs::path(*folder) / header);
    } else if (!line.empty() || !text.ends_with("\n\n")) {
      text.append(line).append("\n");
    }
  }
  if (!only_once) {
    closed_.erase(identity);
  }
  return text;
}

// NOLINTNEXTLINE(misc-no-recursion): likewise.
std::string Inliner::api(const std::string& header) {
  const fs::path path = home_folder() / "include" / header;
  if (!closed_.insert(path).second) {
    return "";
  }
  const std::string source = read_file(path, largest_source);
  std::string text;
  bool in_comment = false;
  for (const std::string_view line : split(source, "\n")) {
    const std::string_view code = trimmed(line);
    if (in_comment || code.starts_with("/*")) {
      in_comment = !code.ends_with("*/");
    } else if (included_by(line).starts_with("ulpfuzz/")) {
      text += api(included_by(line));
    } else if (!code.empty() && !code.starts_with("//") && directive(line, "pragma") != "once") {
      text.append(line).append("\n");
    }
  }
  return text;
}

std::string needed_parts(std::string_view parts, std::string code) {
  std::string kept;
  const std::vector<std::string_view> all = split(parts, "\n@");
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

}  // namespace ulpfuzz
