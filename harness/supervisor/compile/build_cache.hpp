// Plugins that were compiled before.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "harness/supervisor/compile/build_inputs.hpp"

namespace ulpfuzz {

/// One recipe's place in the cache. The key is the compiler's version, the arguments, the working
/// folder, the processor and the variables that compilers read. An entry holds a library for each
/// state of the preprocessed source, of the files that it reads, and of those that were linked.
class CacheEntry {
 public:
  /// Throws UsageError if the cache cannot be written.
  explicit CacheEntry(Recipe recipe);

  [[nodiscard]] const std::string& compiler() const { return recipe_.compiler.front(); }

  /// The library, if it was built from the files as they are now.
  [[nodiscard]] std::optional<std::filesystem::path> find();

  /// The source and what it includes, without the system's headers.
  [[nodiscard]] const Words& own_sources() { return inputs().own_sources; }

  /// Of the compiler's version, the own sources, and the libraries and other files that the user's
  /// flags name. It is the same in any folder and on any machine, which the library is not: no two
  /// builds by nvcc are alike.
  [[nodiscard]] std::uint64_t fingerprint();

  struct Build {
    std::optional<std::filesystem::path> library;  ///< None if the compiler failed.
    std::string output;                            ///< What the compiler printed.
  };

  /// Runs that build the same entry at once do not harm each other.
  [[nodiscard]] Build build();

 private:
  /// Runs the preprocessor when it is first called.
  const BuildInputs& inputs();
  [[nodiscard]] std::filesystem::path library_for(const Words& linked);

  Recipe recipe_;
  std::optional<BuildInputs> inputs_;
  std::string state_;  ///< Of `inputs_->files`.
  std::string version_;
  std::filesystem::path folder_;
};

}  // namespace ulpfuzz
