// Finds the files that a plugin's build would read if it ran now.
#pragma once

#include <cstdint>
#include <string>

#include "harness/supervisor/compile/toolchain.hpp"

namespace ulpfuzz {

/// The constructor runs the preprocessor. A list saved by the last build would not do, because a
/// new header can shadow one that the last build read.
struct BuildInputs {
  explicit BuildInputs(const Recipe& recipe);

  std::uint64_t preprocessed = 0;  ///< A hash of the preprocessor's output.
  /// The sources, the headers, and the files that the user's flags name, libraries among them.
  Words files;
  Words own_sources;  ///< The sources and headers that are not the system's.
  /// The files that the user's flags name, and the headers from the user's -isystem folders.
  Words named_files;
  /// False if the preprocessor did not say which files it read, as under -P.
  bool is_complete = false;
};

/// Returns the existing files that are named in Makefile rules, such as the output of `-M`.
Words files_in_rules(std::string_view rules);

}  // namespace ulpfuzz
