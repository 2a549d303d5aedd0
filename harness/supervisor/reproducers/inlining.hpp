// Copies headers into the source that includes them, so that a reproducer is a single file.
//
// This is not a preprocessor: it expands no macros and evaluates no conditions. It only tracks
// which `#if` branches enclose each copy of a header, to know whether a later `#include` of that
// header needs another copy.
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

  /// Returns the user's file with its quoted headers copied in, and its includes of ulpfuzz's
  /// headers removed. A header with an include guard or `#pragma once` is copied once. It is
  /// repeated only where an `#if` may have hidden the earlier copy.
  std::string own(const std::filesystem::path& path);

  /// The headers of ulpfuzz that were left out so far, such as `ulpfuzz/plugin.hpp`.
  [[nodiscard]] const std::set<std::string>& wanted() const { return wanted_; }

  /// Returns a header of ulpfuzz and the headers that it includes, without comments or blank lines.
  /// Each header is returned only once.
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

/// Whether `word` appears in `text` as a whole identifier.
bool has_word(std::string_view text, std::string_view word);

}  // namespace ulpfuzz
