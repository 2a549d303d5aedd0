// The cache of compiled plugins.
//
// A stale library would make ulpfuzz judge old code, so the cache has two levels of keys. A folder
// stands for a command: the compiler's version, the arguments, the working folder, the processor
// and the environment variables that compilers read. In that folder, a library's name is a hash of
// the preprocessed source, the files that the build reads, and the files that the last build
// linked. If the preprocessor does not report its files, the plugin is compiled every time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "harness/supervisor/compile/build_inputs.hpp"

namespace ulpfuzz {

/// One command's folder in the cache.
class CacheEntry {
 public:
  /// Throws UsageError if the cache cannot be written.
  explicit CacheEntry(Recipe recipe);

  [[nodiscard]] const std::string& compiler() const { return recipe_.compiler.front(); }

  /// The library, if it was built from the files as they are now.
  [[nodiscard]] std::optional<std::filesystem::path> find();

  /// The source and what it includes, without the system's headers.
  [[nodiscard]] const Words& own_sources() { return inputs().own_sources; }

  /// Returns a hash of the compiler's version, the user's sources, and the files that the user's
  /// flags name. It is the same in any folder and on any machine. A hash of the library would not
  /// be, because nvcc's builds are not reproducible.
  [[nodiscard]] std::uint64_t fingerprint();

  struct Build {
    std::optional<std::filesystem::path> library;  ///< None if the compiler failed.
    std::string output;                            ///< What the compiler printed.
  };

  /// Several processes may build the same entry at once.
  [[nodiscard]] Build build();

 private:
  /// Runs the preprocessor when it is first called.
  const BuildInputs& inputs();
  [[nodiscard]] std::filesystem::path library_for(const Words& linked);

  Recipe recipe_;
  std::optional<BuildInputs> inputs_;
  std::string state_;  ///< The state of `inputs_->files` when they were first read.
  std::string version_;
  std::filesystem::path folder_;
};

}  // namespace ulpfuzz
