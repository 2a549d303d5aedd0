// The folder that a command writes its journal and reports to.
#pragma once

#include <filesystem>

#include "harness/supervisor/console.hpp"
#include "reports/journal.hpp"
#include "reports/storage.hpp"

namespace ulpfuzz {

/// The kind of notice that a report gets, in memory only, if its files could not be written.
inline constexpr std::string_view not_written = "not_written";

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
  [[nodiscard]] std::filesystem::path shelf() const { return path_ / "last-run"; }

  /// Moves the files of a run, a gate or a merge, if that is what the folder holds, to last-run/
  /// within it. Replaying one finding must not cost a night's report.
  void set_aside_run(Console& console) const;

  /// The same, but only if it was cut short, and so may yet be resumed.
  void set_aside_incomplete_run(Console& console) const;

  /// Replaces report.json and every rendering of it, and leaves the journal alone.
  void write(const Report& report) const;

  /// Replaces the renderings alone.
  void render(const Report& report) const;

  /// Writes a command's last report. If it cannot, the findings still have to be printed: it warns,
  /// and gives the report with a notice that leaves no verdict.
  [[nodiscard]] Report publish(Report report, Console& console) const;

 private:
  /// None if neither the report nor the journal can be read.
  [[nodiscard]] std::optional<RunRecord> held_run() const;
  void shelve(Console& console) const;

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace ulpfuzz
