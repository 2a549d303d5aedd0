// What a build would read if it ran now.
#pragma once

#include <cstdint>
#include <string>

#include "harness/supervisor/compile/toolchain.hpp"

namespace ulpfuzz {

/// The preprocessor is asked anew each time, since a new file can shadow the one that the last
/// build read.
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

/// The files that a Makefile's rules depend on, as far as they exist.
Words files_in_rules(std::string_view rules);

}  // namespace ulpfuzz
