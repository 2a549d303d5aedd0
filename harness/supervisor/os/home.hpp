// The folder that the program lies in. A build, an installation and a wheel lay it out alike:
// lib/ has the worker and the bundled plugins, include/ the plugin API, and starters/ what `init`
// writes.
#pragma once

#include <filesystem>

namespace ulpfuzz {

inline std::filesystem::path home_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace ulpfuzz
