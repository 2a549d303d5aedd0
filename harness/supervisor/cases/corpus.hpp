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
  /// Reads every file, or nothing without a folder. Throws UsageError, naming file and line.
  Corpus(const Session& session, std::optional<std::filesystem::path> folder);
  explicit Corpus(const Session& session) : Corpus(session, session.options().corpus) {}

  /// In the order of the files' names, and each once.
  [[nodiscard]] const std::vector<StoredCase>& cases() const { return cases_; }

  /// Those of ops that no loaded plugin defines. Each has only its target and its place.
  [[nodiscard]] const std::vector<StoredCase>& unread() const { return unread_; }

  /// A sentence for each part that could not be read: a missing folder, or a file passed over.
  [[nodiscard]] const std::vector<std::string>& gaps() const { return gaps_; }

  /// Appends the shrunk case of each finding that no stored case led to. It changes and removes
  /// nothing. A file that cannot be written is only warned of, since the verdict stands.
  void keep(const std::vector<Finding>& findings) const;

 private:
  const Session& session_;
  std::optional<std::filesystem::path> folder_;
  std::vector<StoredCase> cases_;
  std::vector<StoredCase> unread_;
  std::vector<std::string> gaps_;
};

}  // namespace ulpfuzz
