// Ties verdicts to the code that earned them.
//
// Workers report each module and library that they load, and each file that Python code reads or
// writes. `LoadedCode` keeps a digest of each file that is the user's, whatever its suffix. It
// leaves out the system's files, Python and the frameworks, since reports name those by version.
// It also leaves out the files that the plugins write, which are their caches and logs.
//
// Digests show that a file has changed, but not that a target would now load a different file. So
// `LoadedCode` also keeps a few sample cases, which `--resume` runs again (resume/code_check.hpp).
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/protocol/messages.hpp"

namespace ulpfuzz {

inline constexpr std::string_view unreadable_digest = "unknown";

/// Returns `unreadable_digest` if the file cannot be read.
std::string digest_of_code(const std::filesystem::path& path);

/// A case that has run, and that shows what its target loads during a call.
struct SampleCase {
  std::string target;
  std::string line;
  bool passed = false;
  std::string first_of;  ///< The dtype and variant, if it is kept as the first case of those.
  /// The Python modules that it was the first case to load, apart from installed packages.
  std::vector<std::string> modules;
};

struct LoadHistory {
  std::vector<SampleCase> samples;
  std::vector<std::string> written;  ///< The files that the plugins have written.

  [[nodiscard]] bool was_written(const std::string& path) const;
};

// These keys are part of the journal's format: add, but never rename.
void fields(auto field, SampleCase& sample) {
  field("target", sample.target);
  field("case", sample.line);
  field("passed", sample.passed);
  field("first_of", sample.first_of);
  field("modules", sample.modules);
}

void fields(auto field, LoadHistory& history) {
  field("samples", history.samples);
  field("written", history.written);
}

class LoadedCode {
 public:
  using Digests = std::map<std::string, std::string>;  ///< By absolute path.

  /// Takes the files that a worker reported while it loaded the plugins.
  explicit LoadedCode(const std::vector<std::string>& paths);

  /// Takes the files that a worker reported with a case. If any is new, the case becomes a sample.
  void add(const Reply& reply, const std::string& target, const std::string& line);

  /// Keeps the case as a sample, if it is the target's first of this dtype and variant.
  void keep_if_first(const std::string& dtype_and_variant, const std::string& target,
                     const std::string& line, const Verdict& verdict);

  /// Takes over the records of the run that is being resumed.
  void restore(const Digests& by_path, const LoadHistory& history);

  /// The code that was loaded with the plugins. It is part of their build, wherever it lies.
  [[nodiscard]] const Digests& with_plugins() const { return with_plugins_; }

  /// All other files: the data that was read at any time, and the code that calls have loaded.
  [[nodiscard]] const Digests& by_path() const { return by_path_; }

  [[nodiscard]] const LoadHistory& history() const { return history_; }

  /// Rises whenever `by_path` or `history` changes. It is 0 while both are empty.
  [[nodiscard]] std::int64_t revision() const { return revision_; }

 private:
  /// Returns the paths that were added to `by_path_`.
  std::vector<std::string> add_by_path(const std::vector<std::string>& paths);
  void mark_written(const std::string& path);

  Digests with_plugins_;
  Digests by_path_;
  LoadHistory history_;
  std::int64_t revision_ = 0;
};

}  // namespace ulpfuzz
