// Turns verdicts into results and findings, and keeps the journal.
#pragma once

#include <map>
#include <set>

#include "harness/supervisor/out_folder.hpp"
#include "harness/supervisor/rig.hpp"

namespace ulpfuzz {

class Recorder {
 public:
  /// Replaces the reports with incomplete ones at once, so that a run that dies leaves no old pass.
  Recorder(const Rig& rig, const std::filesystem::path& folder, std::uint64_t seed);

  /// Makes the subject part of the report, whether or not a case of it runs.
  const Result& enrol(const Subject& subject);

  /// What a worker needs to judge the subject's next cases.
  [[nodiscard]] Order order_for(const Subject& subject);

  /// Counts a case in. Gives the finding if this is the first case of its fault.
  const Finding* record(const Subject& subject, const Case& test, const Verdict& verdict);

  void record(const Calibration& calibration);
  void record(const Benchmark& benchmark) { journal_.append(benchmark); }

  /// Counts a large case that ran without fault, but was not judged.
  void record_probe(const Subject& subject);

  /// Counts a skip that stands for cases that were never made.
  void record_skip(const Subject& subject, const Verdict& skip);

  /// Failures with the same id are one fault.
  [[nodiscard]] std::string fault_id(const Subject& subject, const std::string& line,
                                     const Verdict& failure) const;

  /// Shows the finding by a simpler case of the same fault.
  void simplify(const std::string& id, const std::string& line, const Verdict& failure);

  [[nodiscard]] std::int64_t cases() const { return cases_; }
  [[nodiscard]] std::int64_t findings() const { return std::ssize(findings_); }
  [[nodiscard]] const Finding& finding(const std::string& id) const { return findings_.at(id); }
  [[nodiscard]] const OutFolder& folder() const { return folder_; }

  /// Writes the reports.
  Report finish(bool complete);

 private:
  Result& result_of(const Subject& subject);
  void show_by(Finding& finding, const std::string& line, const Verdict& failure);
  void flush();

  const Rig& rig_;
  OutFolder folder_;
  Journal journal_;
  RunRecord run_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point flushed_ = started_;
  std::int64_t cases_ = 0;
  std::map<std::pair<std::string, Dtype>, Result> results_;
  std::map<const Result*, std::set<std::string>> unjudged_variants_;
  std::map<std::string, Finding> findings_;
  std::set<const Result*> changed_results_;
  std::set<const Finding*> changed_findings_;
};

}  // namespace ulpfuzz
