// The folder that the program lies in. A build, an installation and a wheel lay it out alike:
// lib/ has the worker and the bundled plugins, include/ the plugin API, and starters/ what `init`
// writes.
#pragma once

#include <filesystem>
#include <optional>

#include "harness/supervisor/os/shell.hpp"

namespace ulpfuzz {

inline std::filesystem::path home_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

inline std::filesystem::path worker_program() { return home_folder() / "lib" / "ulpfuzz-worker"; }

/// A folder of the user's cache, or nothing if no variable says where that is.
inline std::optional<std::filesystem::path> cache_folder(const char* name) {
  for (const auto& [variable, below] : {std::pair{"ULPFUZZ_CACHE", ""},
                                        {"XDG_CACHE_HOME", "ulpfuzz"},
                                        {"HOME", ".cache/ulpfuzz"}}) {
    if (const std::string folder = environment_variable(variable); !folder.empty()) {
      return std::filesystem::absolute(folder) / below / name;
    }
  }
  return std::nullopt;
}

}  // namespace ulpfuzz
