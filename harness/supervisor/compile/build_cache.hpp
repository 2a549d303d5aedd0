// Plugins that were compiled before.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "harness/supervisor/compile/toolchain.hpp"

namespace ulpfuzz {

/// One recipe's place in the cache. The key is the compiler's version, the arguments, the working
/// folder, the processor and the variables that compilers read. An entry holds the list of files
/// that went into its last build, and a library for each state of those files.
class CacheEntry {
 public:
  /// Throws UsageError if the cache cannot be written.
  explicit CacheEntry(Recipe recipe);

  [[nodiscard]] const std::string& compiler() const { return recipe_.compiler.front(); }

  /// The library, if it was built from the files as they are now.
  [[nodiscard]] std::optional<std::filesystem::path> find() const;

  /// The source and what it includes, without the system's headers. None if one is missing.
  [[nodiscard]] Words own_sources() const;

  /// Of the compiler's version and what the last build's own sources hold. It is the same in any
  /// folder and on any machine, which the library is not: no two builds by nvcc are alike.
  [[nodiscard]] std::uint64_t fingerprint() const;

  struct Build {
    std::optional<std::filesystem::path> library;  ///< None if the compiler failed.
    std::string output;                            ///< What the compiler printed.
  };

  /// Runs that build the same entry at once do not harm each other.
  [[nodiscard]] Build build() const;

 private:
  [[nodiscard]] Finished compile(const Words& more) const;
  [[nodiscard]] std::filesystem::path library_for(const Words& files) const;

  Recipe recipe_;
  std::string version_;
  std::filesystem::path folder_;
};

}  // namespace ulpfuzz
