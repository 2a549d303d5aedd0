#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view config_text = R"(plugins = ["{}"]

# A target is held to the budget that it declares, or to the default one. To change that:
# [[budget]]
# target = "*/mine"
# dtype = "f32"
# slack = 8
# growth = "log"

# To show a finding in reports without failing the run:
# [[known]]
# target = "*/mine"
# symptom = "inaccurate"
# reason = "why it can stay"
)";

/// Each kind is a folder with one file. pip may put a __pycache__ beside it.
fs::path starter_of(const std::string& kind) {
  std::vector<std::string> kinds;
  for (const fs::directory_entry& folder : fs::directory_iterator(home_folder() / "starters")) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.is_regular_file() && folder.path().filename() == lower_case(kind)) {
        return entry;
      }
    }
    kinds.push_back(folder.path().filename());
  }
  std::ranges::sort(kinds);
  throw UsageError("--kind: " + unknown_name("starter", kind, kinds));
}

}  // namespace

int init_command(const Options& options, Console& console) {
  constexpr std::int64_t largest_starter = 1 << 20;
  const fs::path starter = starter_of(options.starter);
  const fs::path folder = options.arguments.empty() ? "" : options.arguments.front();
  const std::map<fs::path, std::string> files = {
      {folder / starter.filename(), read_file(starter, largest_starter)},
      {folder / "ulpfuzz.toml", fmt::format(config_text, starter.filename().string())}};
  for (const auto& [path, contents] : files) {
    if (std::error_code error; exists(fs::symlink_status(path, error))) {
      throw UsageError(
          fmt::format("{} exists, so nothing was written; name another folder: ulpfuzz init DIR",
                      path.string()));
    }
  }
  make_folder(folder / ".");
  for (const auto& [path, contents] : files) {
    replace_file(path, contents);
    console.print(fmt::format("Wrote {}\n", path.string()));
  }
  Words next = {options.words.front(), "run"};
  if (!folder.empty()) {
    next.insert(next.end(), {"--config", folder / "ulpfuzz.toml"});
  }
  console.print(fmt::format("Put your kernel in its place, and fuzz it:\n  {} --time 10s\n",
                            shell_command(next)));
  return 0;
}

}  // namespace ulpfuzz
