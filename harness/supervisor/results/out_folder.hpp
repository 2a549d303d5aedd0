// The folder that a command writes its journal and reports to. No file in it is replaced or moved
// unless ulpfuzz wrote that file.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "harness/supervisor/cli/console.hpp"
#include "reports/store/journal.hpp"
#include "reports/store/storage.hpp"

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

  /// Moves the results that the folder holds to last-run/, and those in last-run/ to older/MODE/.
  /// A replay goes straight to older/replay/, so that a night's report stays in last-run/. Then
  /// throws UsageError if a file of the user's has the name of one of ours.
  void set_aside(Console& console) const;

  /// Sets the folder's results aside, and makes a journal that was set aside its own again.
  void take_back(const std::filesystem::path& shelved_journal, Console& console) const;

  /// Removes the renderings, which `report` can make again, and leaves report.json and the journal.
  void remove_renderings() const;

  /// Replaces report.json and every rendering of it, and leaves the journal alone.
  void write(const Report& report) const;

  /// Replaces the renderings alone.
  void render(const Report& report) const;

  /// Writes a command's last report. If it cannot, the findings still have to be printed: it warns,
  /// and gives the report with a notice that leaves no verdict.
  [[nodiscard]] Report publish(Report report, Console& console) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// A command calls this before anything that can fail, so that no older pass stands in for its
/// result. It makes no folder.
void clear_out_folder(const std::filesystem::path& out, Console& console);

/// The same, but it never moves the baseline, since a gate that failed would then become the next
/// gate's baseline. If the baseline is in `out` itself, `out` becomes a subfolder. The folders that
/// are returned then need the gate's renderings too, because CI systems look for them there.
std::vector<OutFolder> clear_out_folder_for_gate(
    std::filesystem::path& out, const std::optional<std::filesystem::path>& baseline,
    Console& console);

/// The folder, and then those within it that `set_aside` moves results to.
std::vector<std::filesystem::path> places_of_results(const std::filesystem::path& out);

}  // namespace ulpfuzz
