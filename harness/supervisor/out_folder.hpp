// The folder that a command writes its journal and reports to.
#pragma once

#include <filesystem>

#include "harness/supervisor/console.hpp"
#include "reports/storage.hpp"

namespace ulpfuzz {

/// Locked while this lives, so that two runs cannot mix their files.
class OutFolder {
 public:
  /// Throws UsageError if it cannot be written or is in use.
  explicit OutFolder(std::filesystem::path path);

  [[nodiscard]] std::filesystem::path journal() const { return path_ / "journal.jsonl"; }
  [[nodiscard]] std::filesystem::path json() const { return path_ / "report.json"; }
  [[nodiscard]] std::filesystem::path html() const { return path_ / "report.html"; }
  [[nodiscard]] std::filesystem::path junit() const { return path_ / "junit.xml"; }
  [[nodiscard]] std::filesystem::path summary() const { return path_ / "summary.md"; }
  [[nodiscard]] std::filesystem::path markdown() const { return path_ / "bench.md"; }

  /// Moves the files of a run, a gate or a merge, if that is what the folder holds, to last-run/
  /// within it. Replaying one finding must not cost a night's report.
  void set_aside_run(Console& console) const;

  /// Replaces report.json and every rendering of it, and leaves the journal alone.
  void write(const Report& report) const;

  /// Replaces the renderings alone.
  void render(const Report& report) const;

  /// Folds the journal and writes the reports.
  Report publish() const;  // NOLINT(modernize-use-nodiscard): the files are the point.

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace ulpfuzz
