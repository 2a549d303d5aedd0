#include "reports/store/own_files.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "reports/store/storage.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::array report_modes = {"run", "gate", "merge", "sweep", "bench", "replay"};

/// The first bytes without their blanks, since a tool may have formatted the file anew.
std::string opening_of(const fs::path& path) {
  constexpr std::size_t most_bytes = 2048;
  std::string text(most_bytes, '\0');
  text.resize(std::ifstream(path).read(text.data(), most_bytes).gcount());
  std::erase_if(text, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  return text;
}

bool is_a_report(const fs::path& path) {
  try {
    read_report(path);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

bool is_own_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return false;
  }
  const std::string name = path.filename();
  const std::string opening = opening_of(path);
  const auto has = [&](std::string_view text) { return opening.find(text) != std::string::npos; };
  const auto has_headline_after = [&](const std::string& markup) {
    return std::ranges::any_of(
        std::array{"PASSED:", "FAILED:", "NOVERDICT:"},
        [&](const char* word) { return opening.starts_with(markup + word); });
  };
  const auto names_suites = [&](const char* mode) {
    return has(fmt::format(R"(<testsuitesname="ulpfuzz{}")", mode));
  };
  if (name == "report.json" || name == "journal.jsonl") {
    return (opening.starts_with(R"({"format":)") && has(R"(,"run":{"mode":)")) || is_a_report(path);
  }
  return (name == "junit.xml" && std::ranges::any_of(report_modes, names_suites)) ||
         (name == "report.html" && has("<title>ulpfuzz:")) ||
         (name == "summary.md" && has_headline_after("##") && has("ulpfuzz")) ||
         (name == "bench.md" && has_headline_after("**"));
}

void check_replaceable(const fs::path& path) {
  std::error_code error;
  const bool is_empty = fs::is_regular_file(path, error) && fs::is_empty(path, error);
  if (exists(fs::symlink_status(path, error)) && !is_empty && !is_own_file(path)) {
    throw UsageError(fmt::format(
        "{} was not written by ulpfuzz, and would be lost; move it, or choose another --out",
        path.string()));
  }
}

}  // namespace ulpfuzz
