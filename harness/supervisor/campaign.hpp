// A fuzz run: which case goes next, until the cases or the time are used up.
#pragma once

#include <array>
#include <vector>

#include "generators/cases/hunt.hpp"
#include "generators/cases/plan.hpp"
#include "harness/supervisor/corpus.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"

namespace ulpfuzz {

/// How many cases of each kind a subject gets.
struct Quota {
  std::int64_t ordinary;
  std::int64_t large;
  std::int64_t probes = 0;
};

/// With large cases on, one in a hundred is large, and at least one of two or more.
Quota quota_of(std::optional<std::int64_t> cases, Large large);

/// Time is shared between ordinary cases, large cases, probes and diagnosis, and within each it
/// goes to whoever has had the least. That decides only how far each plan gets, never what is in
/// it.
///
/// Judging a large case takes many times as long as running it. So a timed run also probes the
/// large cases ahead: it only runs them, which shows faults, stray writes and, through the second
/// poison, unwritten elements. A probe is never a pass; one that looks wrong is run as a case.
class Campaign {
 public:
  Campaign(Rig& rig, Recorder& recorder, const std::vector<Subject>& subjects, std::uint64_t seed,
           Clock::time_point started);

  /// Runs those of a corpus that are of its subjects, besides the quota. Call it first.
  void replay(const std::vector<StoredCase>& cases);

  void run();

 private:
  enum Work : std::size_t { ordinary, large, probing, diagnosis, hunting };

  struct Track {
    Subject subject;
    Plan plan;
    Quota quota;
    Quota done = {0, 0};
    double ordinary_seconds = 0;
    bool has_failed = false;  ///< Its target has, in any dtype.
    int hangs = 0;
    int large_skips_in_a_row = 0;
    std::int64_t turn = 0;  ///< Among its target's dtypes, for large cases.
    std::int64_t turns = 1;
    std::uint64_t lot = 0;     ///< Breaks ties, so that short runs differ in whom they reach.
    std::optional<Hunt> hunt;  ///< Only in a timed run.
    std::int64_t hunted = 0;
    double hunt_seconds = 0;
  };

  std::optional<Work> choose_work();
  Track* next_ordinary();
  Track* next_large(std::int64_t Quota::* kind);
  void run_ordinary(Track& track);
  void run_large(Track& track);
  void probe(Track& track);
  Track* next_hunted();
  void start_hunt(Track& track, std::uint64_t seed);
  void hunt(Track& track);
  void run_batch(Track& track, const std::vector<Case>& cases);
  std::optional<Verdict> attempt(Track& track, const Order& order, const Case& test);
  std::optional<Verdict> run_paced(Track& track, const Case& test);
  void take(Track& track, const Case& test, const Verdict& verdict);
  void announce(const Track& track, const Case& test);
  void show_progress();

  Rig& rig_;
  Recorder& recorder_;
  Triage triage_;
  std::vector<Track> tracks_;
  Clock::time_point started_;
  std::optional<double> seconds_;
  Clock::time_point deadline_ = no_deadline;
  std::array<double, 5> spent_ = {};
  int out_of_time_in_a_row_ = 0;
  std::string doing_;
};

}  // namespace ulpfuzz
