// The folder of `--corpus`: cases that once failed, as text for version control. docs/corpus.md
// gives the format.
#pragma once

#include <vector>

#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

inline constexpr int corpus_format = 1;

struct StoredCase {
  std::string target;
  Case test;
  std::string place;  ///< `file:line`
};

class Corpus {
 public:
  /// Reads every file in the folder, if a folder is given. Throws UsageError with the file and
  /// line.
  Corpus(const Session& session, std::optional<std::filesystem::path> folder);
  explicit Corpus(const Session& session) : Corpus(session, session.options().corpus) {}

  /// The stored cases, in the order of their files' names, without duplicates.
  [[nodiscard]] const std::vector<StoredCase>& cases() const { return cases_; }

  /// The cases whose op no loaded plugin defines. Only their `target` and `place` are set.
  [[nodiscard]] const std::vector<StoredCase>& unread() const { return unread_; }

  /// One message for each part that could not be read, such as a missing folder or a skipped file.
  [[nodiscard]] const std::vector<std::string>& gaps() const { return gaps_; }

  /// Appends the shrunk case of each finding that did not come from a stored case. Existing lines
  /// are never changed. A failed write gives only a warning, since it does not affect the verdict.
  void keep(const std::vector<Finding>& findings) const;

 private:
  const Session& session_;
  std::optional<std::filesystem::path> folder_;
  std::vector<StoredCase> cases_;
  std::vector<StoredCase> unread_;
  std::vector<std::string> gaps_;
};

}  // namespace ulpfuzz
