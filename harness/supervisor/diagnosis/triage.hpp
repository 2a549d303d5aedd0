// Sorts a run's failures into faults, and has each new one investigated, a turn at a time so that
// fuzzing can go on in between.
//
// A failure is first matched against the faults found so far. If none explains it, it is
// investigated as a new one. Both steps are rationed for failures that look alike, but only where
// that cannot change the verdict or lower a severity.
#pragma once

#include <deque>
#include <memory>

#include "harness/supervisor/diagnosis/interventions.hpp"
#include "harness/supervisor/diagnosis/investigation.hpp"
#include "harness/supervisor/results/recorder.hpp"

namespace ulpfuzz {

/// Runs the experiments that give a failure its severity, and no others.
Severity rank_failure(Session& session, const TargetDtype& subject, const Failure& failure);

/// What became of the last failure of a kind that was examined.
struct Precedent {
  std::string kind;
  Cause cause = Cause::unknown;
  Symptom symptom = Symptom::inaccurate;
  std::int64_t seen = 0;
  bool is_wrong = false;
};

/// What a triage knows of one subject. Experiments that are under way are not kept.
struct TriageNotes {
  struct Waiting {
    std::string line;
    Verdict verdict;
    std::string counted_in;
  };

  std::vector<Diagnosis> faults;
  std::vector<Precedent> precedents;
  std::map<std::string, Severity> shown;
  std::vector<Waiting> waiting;
};

class Triage {
 public:
  /// `stepwise` is for its experiments.
  Triage(Session& session, Recorder& recorder, bool stepwise = false)
      : session_(session), recorder_(recorder), site_(site_of(session)), stepwise_(stepwise) {}

  /// A failure with a symptom that the subject has not shown is reported at once, with no cause
  /// yet. Each case of a corpus stands for a fault, so it is not taken for one that looks like it.
  void add(const TargetDtype& subject, const Case& test, const Verdict& verdict,
           Owner owner = Owner::this_run, bool is_of_corpus = false);

  /// Takes steps until it is done or interrupted.
  void drain();

  [[nodiscard]] bool is_done() const;

  /// Whether failures of this size are waiting, so that more would only pile up.
  [[nodiscard]] bool is_behind(const TargetDtype& subject, bool big) const;

  /// Whether a small failure has been reported that has yet to get its cause.
  [[nodiscard]] bool owes_a_cause() const;

  /// Gives a turn to whoever has had the least time.
  void step(Clock::time_point deadline);

  /// Counts the failures that are left when the time is up.
  void finish();

  // Going on from a checkpoint: triage_notes.cpp.
  [[nodiscard]] TriageNotes save(const TargetDtype& subject) const;
  /// Throws UsageError for a case that cannot be read.
  void restore(const TargetDtype& subject, const TriageNotes& notes);

 private:
  struct Job {
    Failure failure;
    Owner owner;
    std::string counted_in;  ///< The finding that has it for now, if any.
    bool is_of_corpus = false;
    bool is_settled = false;  ///< It is counted for good, and only looks for the cases to show.
    std::optional<Symptom> symptom = {};  ///< Of what is left once the faults so far are cured.
    std::unique_ptr<ExperimentRunner> lab = nullptr;
    std::unique_ptr<Investigation> investigation = nullptr;
    std::vector<std::string> kinds = {};  ///< Of the precedents that it will set.
  };

  struct Queue {
    std::deque<Job> jobs;
    double seconds = 0;
  };

  struct File {
    TargetDtype subject;
    std::array<Queue, 2> queues = {};  ///< For small and big cases.
    Faults faults = {};
    std::map<std::string, Precedent> precedents = {};
    std::map<std::string, Severity> shown = {};  ///< By finding: that of the case that it shows.
  };

  File& file_of(const TargetDtype& subject);
  /// Each of these returns true once the job is over.
  bool advance(File& file, Job& job, Clock::time_point deadline);
  bool sort(File& file, Job& job);
  bool follows_precedent(File& file, Job& job, const std::string& kind,
                         bool is_due(std::int64_t, bool), Severity severity);
  bool close(File& file, Job& job);
  void investigate(File& file, Job& job, const Experiment& failing, Severity severity,
                   const Diagnosis* fault);

  [[nodiscard]] const KnownEntry* entry_for(const File& file, const Failure& failure,
                                            const Ranking& ranking) const;
  /// Counts the job in the finding of the ranking, and no longer in the one that had it for now.
  const Finding& count(File& file, Job& job, const Ranking& ranking);

  Session& session_;
  Recorder& recorder_;
  TrialSite site_;
  bool stepwise_;
  std::map<std::pair<std::string, Dtype>, File> files_;
  Queue* big_ = nullptr;  ///< The queue of big failures that is being worked on.
};

}  // namespace ulpfuzz
