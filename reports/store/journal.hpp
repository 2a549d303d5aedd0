// The record of a run, which its reports are folded from.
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

/// One JSON object a line. Each line holds the whole state of the run, of one result, finding or
/// other record, and supersedes earlier lines about the same. Lines are appended, and once most are
/// superseded the file is replaced atomically by the rest.
///
/// Those are kept in memory too, so a disk that fills up costs no finding: appending never throws.
class Journal {
 public:
  /// The file is never larger than this many times its current lines, or `least_to_compact`.
  static constexpr std::int64_t most_growth = 4;
  static constexpr std::int64_t least_to_compact = std::int64_t{1} << 20;

  using OnFailure = std::function<void(const std::string& why)>;

  /// Leaves the disk alone until `open`. `on_failure` is told of a write that closes it again.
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

  /// A line that is no part of the report. It supersedes the last of that kind and key.
  void append_state(const char* kind, const std::string& key, nlohmann::ordered_json state);

  [[nodiscard]] Report fold() const;

 private:
  struct Line {
    std::string text;
    bool is_reported = true;
  };

  /// With an empty key, nothing supersedes it.
  void add(const std::string& key, Line line, bool must_reach_disk = false);

  std::filesystem::path path_;
  OnFailure on_failure_;
  Descriptor file_;
  std::vector<Line> lines_;  ///< Each where the first about its thing was.
  std::map<std::string, std::size_t> places_;
  std::int64_t current_bytes_ = 0;
  std::int64_t file_bytes_ = 0;
};

/// Folds a file, and shows each line to `also`. Findings that were withdrawn stay, with a count of
/// 0. A last line that was cut off is left out. Throws UsageError for any other damage.
Report read_journal(const std::filesystem::path& path, const UseJson& also);

/// The same, as a report has it.
Report fold_journal(const std::filesystem::path& path);

}  // namespace ulpfuzz
