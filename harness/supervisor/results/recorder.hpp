// Turns verdicts into results and findings, and keeps the journal.
//
// The journal is the only record of a run: every report is folded from its lines. A result counts
// all cases of one target and dtype. A finding counts the failures that have the same cause. A new
// finding is on the disk before it is printed, and results are flushed at intervals.
#pragma once

#include <map>
#include <set>

#include "harness/supervisor/results/diagnosis.hpp"
#include "harness/supervisor/results/out_folder.hpp"
#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

/// Whose case a failure is. A shard also diagnoses other shards' failures, to arrive at the same
/// findings as the whole run, but its report does not count them.
enum class Owner { this_run, another_shard };

/// What a recorder knows of one subject, as a checkpoint stores it.
struct SubjectRecords {
  Result result;
  std::vector<Finding> findings;
  std::map<std::string, std::int64_t> of_other_shards;
  std::vector<Finding> carried;
  std::vector<Finding> recurred;
};

/// If the journal cannot be written, the recorder warns, interrupts the run, and keeps its records
/// in memory.
class Recorder {
 public:
  /// Moves the folder's earlier results aside, and calls `begin`.
  Recorder(Session& session, const std::filesystem::path& folder, std::uint64_t seed);

  /// Leaves the folder as it is until `begin`. `run.seconds` is the time used before a resume.
  Recorder(Session& session, OutFolder folder, RunRecord run);

  /// Replaces the journal, and the reports with incomplete ones, so that a run that dies leaves no
  /// old pass.
  void begin();

  /// Makes the subject part of the report, whether or not a case of it runs.
  const Result& enrol(const TargetDtype& subject);

  /// Sets how many cases the subject needs for a pass.
  void require(const TargetDtype& subject, std::int64_t cases);

  /// What a worker needs to judge the subject's next cases.
  [[nodiscard]] TrialOptions order_for(const TargetDtype& subject);

  /// Counts a case in its result.
  void count(const TargetDtype& subject, const Case& test, const Verdict& verdict);

  /// Counts a failure in the finding of its fault, which is new if its count is then 1. If the
  /// failure is the finding's gravest, the finding takes its severity and shows it.
  const Finding& blame(const TargetDtype& subject, const Failure& failed, const Ranking& ranking,
                       Owner owner = Owner::this_run);

  /// For a failure that there is no time to run again. It follows a new `wrong` finding with its
  /// symptom, or else a rounding that has explained larger errors.
  [[nodiscard]] Ranking ranking_by_error(const TargetDtype& subject, const Verdict& failure) const;

  /// Whether the subject has a finding that is not known, and at least this grave. If the ranking
  /// names a cause, the finding must have that too.
  [[nodiscard]] bool has_new_finding(const TargetDtype& subject, const Ranking& ranking) const;

  [[nodiscard]] bool has_wrong_finding(const TargetDtype& subject) const {
    return has_new_finding(subject, {.severity = Severity::wrong});
  }

  /// Replaces the severity of a finding whose only failure was counted before it was ranked.
  void rank(const std::string& id, Severity severity);

  void widen_remedy(const std::string& id, const std::optional<Remedy>& remedy);

  /// Takes one failure out of a finding. A finding with no failures left is no longer reported.
  void withdraw(const std::string& id, Owner owner);

  void record(const Calibration& calibration);
  void record(const Benchmark& benchmark) { journal_.append(benchmark); }
  void record(const Unmapped& entry) { journal_.append(entry); }
  void record(const Notice& notice) { journal_.append(notice); }
  /// Records a notice of the worker client, unless the run had the same notice before a resume.
  void adopt(Notice notice);
  void record(const Comparison& comparison) { journal_.append(comparison); }
  void record(const PlanRecord& plan);

  /// After `count`, adds a case of the plan to the result's suite.
  void count_planned(const TargetDtype& subject, bool large, const Case& test,
                     const Verdict& verdict);

  /// In a gate, lists a case in the report, so that the next gate has to judge it too.
  void list_for_gate(const TargetDtype& subject, bool large, const Case& test,
                     const Verdict& verdict);

  void record(const TargetDtype& subject, const Sweep& sweep) {
    result_of(subject).sweep = sweep;
    changed_results_.insert(&result_of(subject));
  }

  /// Before `count`, notes that the case comes from the hunt.
  void count_hunted(const TargetDtype& subject) { ++result_of(subject).hunted_cases; }

  /// Counts a large case that ran without fault, but was not judged.
  void record_probe(const TargetDtype& subject);

  /// Counts a skip that stands for cases that were never made.
  void record_skip(const TargetDtype& subject, const Verdict& skip);

  /// Sets the case that a finding shows, usually a shrunk one, and what is known of the cause.
  void show(const std::string& id, const std::string& line, const Verdict& failure,
            const Diagnosis& diagnosis = {}, const Harm& harm = {});

  [[nodiscard]] std::int64_t cases() const { return cases_; }
  [[nodiscard]] std::int64_t findings() const { return std::ssize(findings_); }
  [[nodiscard]] const Finding& finding(const std::string& id) const { return findings_.at(id); }
  [[nodiscard]] const OutFolder& folder() const { return folder_; }

  [[nodiscard]] const RunRecord& run() const { return run_; }

  [[nodiscard]] Journal& journal() { return journal_; }

  /// From now on, notes which of the baseline's cases are judged as planned cases.
  void watch_for(const Report& baseline);

  /// Whether a case of the baseline has been judged.
  [[nodiscard]] bool has_judged(const std::string& target, const std::string& line) const;

  /// Whether the entry covers a finding.
  [[nodiscard]] bool has_fired(const KnownEntry& entry) const;

  /// The report as it stands.
  Report snapshot();

  /// Writes the reports.
  Report finish(bool complete);

  // Saving and restoring for checkpoints: recorder_state.cpp.

  /// `is_settled` says that none of the subject's failures waits for its diagnosis.
  [[nodiscard]] SubjectRecords save(const TargetDtype& subject, bool is_settled);
  void restore(const TargetDtype& subject, const SubjectRecords& tally);

  /// Takes the findings that an earlier run's journal ended with, once the tallies are restored.
  void carry(const std::vector<Finding>& findings);

  /// Notes that the case has failed, so a carried finding that began with it has recurred.
  void note_recurrence(const Finding& finding, const std::string& line);

 private:
  Result& result_of(const TargetDtype& subject);

  /// Whether the report shows a finding with this id that is not merely carried.
  [[nodiscard]] bool has_own(const std::string& id) const;
  [[nodiscard]] Result with_carried(Result result) const;
  void drop_recurred(const Result& result);

  void write(const std::string& id);
  void record_loaded_code();
  void flush();

  Session& session_;
  OutFolder folder_;
  Journal journal_;
  RunRecord run_;
  Clock::time_point started_;
  Clock::time_point flushed_ = Clock::now();
  std::int64_t cases_ = 0;
  std::size_t noticed_ = 0;  ///< How many of the worker client's notices are in the journal.
  std::map<std::pair<std::string, Dtype>, Result> results_;
  std::map<std::string, Finding> findings_;
  std::map<std::string, std::int64_t> of_other_shards_;  ///< Their part of each count, by id.
  std::map<std::string, const KnownEntry*> entries_;     ///< The entry for each known finding.
  std::int64_t code_revision_ = 0;  ///< The revision of `LoadedCode` that the journal has.
  /// What `snapshot` will add to each list of a suite.
  std::map<std::vector<ListedCase>*, std::vector<ListedCase>> unlisted_;
  std::map<std::uint64_t, bool> watched_;  ///< By its hash, whether a case has been judged.
  std::vector<Finding> carried_;           ///< Found before a resume, and not found again yet.
  std::vector<Finding> recurred_;          ///< Carried findings whose first case has failed again.
  std::set<const Result*> changed_results_;
  std::set<const Finding*> changed_findings_;
};

}  // namespace ulpfuzz
