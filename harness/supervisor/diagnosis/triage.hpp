// Sorts a run's failures into faults, and has each new one investigated, a turn at a time so that
// fuzzing can go on in between.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "harness/supervisor/diagnosis/interventions.hpp"
#include "harness/supervisor/diagnosis/investigation.hpp"
#include "harness/supervisor/results/recorder.hpp"

namespace ulpfuzz {

/// Gives a session like the one given but for waves of 32, which it makes at the first call; or
/// null.
std::function<Session*()> narrow_session_for(const Session& session);

/// What a triage knows of one subject. Experiments that are under way are not kept.
struct TriageNotes {
  struct Fault {
    Cause cause = Cause::unknown;
    std::int64_t size = 0;
  };

  struct Seen {
    Symptom symptom = Symptom::inaccurate;
    Cause cause = Cause::unknown;
  };

  struct Precedent {
    std::string kind;
    Cause cause = Cause::unknown;
    std::int64_t seen = 0;
  };

  struct Waiting {
    std::string line;
    Verdict verdict;
    std::string counted_in;
  };

  std::vector<Fault> faults;
  std::vector<Seen> symptoms;
  std::vector<Precedent> precedents;
  std::vector<std::string> explained;
  std::vector<Waiting> waiting;
};

class Triage {
 public:
  /// `stepwise` is for its labs.
  Triage(Session& session, Recorder& recorder, bool stepwise = false)
      : session_(session),
        recorder_(recorder),
        narrow_session_(narrow_session_for(session)),
        stepwise_(stepwise) {}

  /// A failure of a kind that the subject has not shown is reported at once, with no cause yet.
  /// Each case of a corpus stands for a fault, so it is not taken for one that looks like it.
  void add(const TargetDtype& subject, const Case& test, const Verdict& verdict,
           Owner owner = Owner::this_run, bool is_of_corpus = false);

  /// For a case that is run alone, so that no other can show what lies behind a known fault in it.
  void diagnose_fully(const TargetDtype& subject, const Failure& failure);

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
    std::unique_ptr<ExperimentRunner> lab;
    std::unique_ptr<Investigation> investigation;
    std::string kind;
    bool is_of_corpus = false;
  };

  struct Queue {
    std::deque<Job> jobs;
    double seconds = 0;
  };

  /// Of failures that look alike and that no cure helps, ever fewer are investigated.
  struct Precedent {
    Cause cause = Cause::unknown;
    std::int64_t seen = 0;
  };

  struct File {
    TargetDtype subject;
    std::array<Queue, 2> queues;  ///< For small and big cases.
    Faults faults;
    std::map<Symptom, Cause> symptoms;  ///< Those seen, each with its latest cause.
    std::map<std::string, Precedent> precedents;
    std::set<std::string> explained;  ///< The findings that show an investigation's result.
  };

  /// True once the job is over.
  bool advance(File& file, Job& job, Clock::time_point deadline);
  /// Whether a known entry takes the failure if it has this cause, and not if it has none.
  [[nodiscard]] bool is_excused_as(const File& file, const Job& job, Cause cause) const;
  void open(File& file, Job& job, const Failure& left);
  void report_at_once(File& file, Job& job);
  /// From here on the job counts under the symptom that no known fault explains.
  void restate(File& file, Job& job, Symptom symptom);
  const Finding& settle(File& file, Job& job, Cause cause);
  /// Takes the job out of the finding that had it for now.
  const Finding& count_in(File& file, Job& job, Cause cause);
  void close(File& file, Job& job);

  Session& session_;
  Recorder& recorder_;
  std::function<Session*()> narrow_session_;
  bool stepwise_;
  std::map<std::pair<std::string, Dtype>, File> files_;
  Queue* big_ = nullptr;  ///< The queue of big failures that is being worked on.
};

}  // namespace ulpfuzz
