// The journal: the log of a run. Reports are made by folding it, which means keeping the latest
// line about each record.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/util/files.hpp"
#include "reports/model/records.hpp"
#include "reports/store/versioned.hpp"

namespace ulpfuzz {

/// Each line is one JSON object, which holds the whole state of the run, a result, a finding or
/// another record. A line supersedes earlier lines about the same record. Lines are appended. Once
/// most lines are superseded, the file is replaced atomically by the current ones.
///
/// The current lines are also kept in memory, so a full disk loses no finding. Appending never
/// throws.
class Journal {
 public:
  /// The file grows to at most this many times the size of its current lines, or to
  /// `least_to_compact` bytes if that is more.
  static constexpr std::int64_t most_growth = 4;
  static constexpr std::int64_t least_to_compact = std::int64_t{1} << 20;

  using OnFailure = std::function<void(const std::string& why)>;

  /// Does not touch the disk until `open`. If a write fails, the journal closes its file and calls
  /// `on_failure`.
  Journal(std::filesystem::path path, OnFailure on_failure)
      : path_(std::move(path)), on_failure_(std::move(on_failure)) {}

  /// Replaces the file with the lines so far, or throws and leaves it as it was.
  void open();
  [[nodiscard]] bool is_open() const { return file_.get() >= 0; }

  void append(const RunRecord& run);
  void append(const Result& result);
  void append(const Benchmark& benchmark);
  void append(const Notice& notice);
  void append(const Unmapped& entry);
  void append(const Comparison& comparison);
  /// Findings are on the disk when this returns.
  void append(const Finding& finding);

  /// Appends a line that is not part of the report. It supersedes the last line of that kind and
  /// key.
  void append_state(const char* kind, const std::string& key, nlohmann::ordered_json state);

  [[nodiscard]] Report fold() const;

 private:
  struct Line {
    std::string text;
    bool is_reported = true;
  };

  /// A line with an empty key is never superseded.
  void add(const std::string& key, Line line, bool must_reach_disk = false);

  std::filesystem::path path_;
  OnFailure on_failure_;
  Descriptor file_;
  std::vector<Line> lines_;  ///< In order of each key's first appearance.
  std::map<std::string, std::size_t> places_;
  std::int64_t current_bytes_ = 0;
  std::int64_t file_bytes_ = 0;
};

/// Folds a journal file into a report, and passes each line to `also`. Withdrawn findings stay,
/// with a count of 0. A truncated last line is ignored. Throws UsageError for any other damage.
Report read_journal(const std::filesystem::path& path, const UseJson& also);

/// Like `read_journal`, but leaves out the withdrawn findings.
Report fold_journal(const std::filesystem::path& path);

}  // namespace ulpfuzz
