// Source files with their headers written in, so that they compile alone.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace ulpfuzz {

class Inliner {
 public:
  /// `folders` are searched for quoted includes, after the including file's own.
  explicit Inliner(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// A file of the user's, with the quoted headers that are found. Those of ulpfuzz are left out.
  std::string own(const std::filesystem::path& path);

  /// The headers of ulpfuzz that were left out so far, such as `ulpfuzz/plugin.hpp`.
  [[nodiscard]] const std::set<std::string>& wanted() const { return wanted_; }

  /// A header of ulpfuzz with those that it includes, each once, without comments or blank lines.
  std::string api(const std::string& header);

 private:
  std::vector<std::string> folders_;
  std::set<std::string> wanted_;
  std::set<std::filesystem::path> closed_;  ///< Being read, or to be included only once.
};

/// Of `parts`, in which `@name` starts each and a part uses only earlier ones, those whose names
/// appear in `code` or in a part that is kept. A bare `@` starts one that is always kept.
std::string needed_parts(std::string_view parts, std::string code);

}  // namespace ulpfuzz
