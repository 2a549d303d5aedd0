// The journal, and report.json, which is folded from it.
#pragma once

#include <filesystem>
#include <string>

#include <ulpfuzz/files.hpp>

#include "reports/records.hpp"

namespace ulpfuzz {

/// One JSON object a line, only ever appended to. Each line holds the whole state of the run, of
/// one result, finding or other record, and supersedes earlier lines about the same.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& path) : file_(path) {}

  void append(const RunRecord& run);
  void append(const Result& result);
  void append(const Benchmark& benchmark);
  void append(const Notice& notice);
  void append(const Unmapped& entry);
  void append(const Comparison& comparison);
  /// Findings are on the disk when this returns.
  void append(const Finding& finding);

 private:
  OutputFile file_;
};

/// A last line that was cut off is left out. Throws UsageError for any other damage.
Report fold_journal(const std::filesystem::path& path);

std::string report_json(const Report& report);

/// The path itself, or the report.json in it if it is a folder.
std::filesystem::path report_in(const std::filesystem::path& path);

/// Throws UsageError, naming the place, for a file that is no report of a format known here.
Report read_report(const std::filesystem::path& path);

}  // namespace ulpfuzz
