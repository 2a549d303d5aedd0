// A verdict belongs to the code that earned it. Workers name each module and library that they
// load, and this keeps a digest of those that are the user's. The system's libraries, Python and
// the frameworks are left out, since reports name them by their versions.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ulpfuzz {

/// Returns `unknown` if the file cannot be read.
std::string digest_of_code(const std::filesystem::path& path);

class LoadedCode {
 public:
  using Digests = std::map<std::string, std::string>;  ///< By absolute path.

  /// Takes the files that were loaded along with the plugins.
  explicit LoadedCode(const std::vector<std::string>& paths);

  /// Takes files that a target has loaded during a call.
  void add(const std::vector<std::string>& paths);

  [[nodiscard]] const Digests& with_plugins() const { return with_plugins_; }
  [[nodiscard]] const Digests& later() const { return later_; }

 private:
  Digests with_plugins_;
  Digests later_;
};

}  // namespace ulpfuzz
