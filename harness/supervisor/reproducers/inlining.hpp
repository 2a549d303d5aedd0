// Source files with their headers written in, so that they compile alone.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ulpfuzz {

class Inliner {
 public:
  /// `folders` are searched for quoted includes, after the including file's own.
  explicit Inliner(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// A file of the user's, with the quoted headers that are found. Those of ulpfuzz are left out.
  /// A header with an include guard or `#pragma once` is written in once. It is repeated only
  /// where an `#if` may have hidden the earlier copy.
  std::string own(const std::filesystem::path& path);

  /// The headers of ulpfuzz that were left out so far, such as `ulpfuzz/plugin.hpp`.
  [[nodiscard]] const std::set<std::string>& wanted() const { return wanted_; }

  /// A header of ulpfuzz with those that it includes, each once, without comments or blank lines.
  std::string api(const std::string& header);

 private:
  /// The branches of `#if` that enclose a line, outermost first. Each branch has its own number.
  using Branches = std::vector<int>;

  /// A place where a header with an include guard or `#pragma once` was written in.
  struct Copy {
    std::filesystem::path file;
    std::string guard;
    Branches branches;
  };

  /// Notes a directive that enters or leaves a branch, or that undefines an include guard.
  void follow(std::string_view directive, std::string_view argument);

  std::vector<std::string> folders_;
  std::set<std::string> wanted_;
  std::set<std::filesystem::path> being_read_;
  std::set<std::string> api_written_;
  std::vector<Copy> copies_;
  Branches branches_;
  int branch_count_ = 0;
};

/// Of `parts`, in which `@name` starts each and a part uses only earlier ones, those whose names
/// appear in `code` or in a part that is kept. A bare `@` starts one that is always kept.
std::string needed_parts(std::string_view parts, std::string code);

}  // namespace ulpfuzz
