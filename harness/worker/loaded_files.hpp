// The files of code that this process has loaded since it began to load plugins: shared libraries,
// and what the Python package reports. The supervisor ties verdicts to their contents.
#pragma once

#include <string>
#include <vector>

namespace ulpfuzz {

/// Thread-safe.
void add_loaded_file(const std::string& path);

/// Returns the absolute paths that no earlier call returned. It costs next to nothing if there are
/// none.
std::vector<std::string> take_loaded_files();

}  // namespace ulpfuzz
