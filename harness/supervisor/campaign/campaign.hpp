// A fuzz run: which case goes next, until the cases or the time are used up.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "generators/cases/plan.hpp"
#include "generators/mutate/hunt.hpp"
#include "harness/supervisor/campaign/run_limits.hpp"
#include "harness/supervisor/campaign/time_shares.hpp"
#include "harness/supervisor/cases/corpus.hpp"
#include "harness/supervisor/cases/imports/imports.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"
#include "harness/supervisor/resume/checkpoint.hpp"

namespace ulpfuzz {

/// Each costs a whole timeout.
inline constexpr int most_hangs = 3;

/// Whether a case was skipped because the target does not take it.
bool is_refusal(const Verdict& verdict);

/// Every subject first gets the few cheap cases that a pass requires.
///
/// Then time is shared between ordinary cases, large cases, probes and diagnosis, and within each
/// it goes to the target that has had the least. That decides only how far each plan gets, never
/// what is in it.
///
/// Judging a large case takes many times as long as running it. So a timed run also probes the
/// large cases ahead: it only runs them, which shows faults, stray writes and, through the second
/// poison, unwritten elements. A probe is never a pass; one that looks wrong is run as a case.
class Campaign {
 public:
  Campaign(Session& session, Recorder& recorder, const std::vector<TargetDtype>& subjects,
           const RunLimits& limits, Clock::time_point started);

  /// A case of the corpus that gave no verdict.
  struct Unrun {
    const StoredCase* stored;
    std::string reason;
  };

  /// Before `run`, takes up where an earlier one's checkpoints were. Throws UsageError.
  void go_on_from(const SavedRun& saved);

  /// Runs the corpus's cases of its subjects, the imported ones, and then the plan. Both have to
  /// outlive it.
  void run(const std::vector<StoredCase>& corpus, const Imported& imported);

  /// A case that an earlier gate judged, and that now gives no verdict.
  struct Lost {
    const Result* result;  ///< In the baseline.
    std::string line;
    std::string reason;
  };

  /// After `run`, runs the cases of an earlier gate that this one has not judged yet.
  std::vector<Lost> run_those_of(const Report& baseline);

  [[nodiscard]] const std::vector<Unrun>& unrun() const { return unrun_; }

 private:
  using Work = TimeShares::Work;
  using enum TimeShares::Work;

  using Source = Position::Source;
  using Place = Position::Place;

  /// What a target has had, in all its dtypes.
  struct Share {
    TimeShares::ByWork<double> seconds = {};
    bool has_failed = false;
  };

  struct Track : Position {
    TargetDtype subject;
    Plan plan;
    Share* share;
    const Result* result;
    std::array<std::vector<const StoredCase*>, 2> stored;  ///< Of the corpus, and imported.
    std::int64_t turn = 0;  ///< Among its target's dtypes, for large cases.
    std::int64_t turns = 1;
    std::uint64_t lot = 0;     ///< Breaks ties, so that short runs differ in whom they reach.
    std::optional<Hunt> hunt;  ///< Only in a timed run.
    std::vector<std::pair<Place, Failure>> undiagnosed;  ///< Only in a stepwise run.
    bool is_saved = true;  ///< Its last checkpoint, or having none, says all there is to say.

    [[nodiscard]] bool has_ordinary_left() const {
      return next.ordinary < quota.ordinary || !postponed.empty();
    }

    [[nodiscard]] bool has_given_up(const std::string& variant) const {
      return std::ranges::count(refused_variants, variant) > 0;
    }

    [[nodiscard]] const StoredCase& stored_at(Place place) const {
      return *stored.at(static_cast<std::size_t>(place.source)).at(place.index);
    }
  };

  struct PlannedCase {
    Place place;
    Redraw redraw;
    Case test;
  };

  // Choosing: campaign.cpp.
  void run_plan();
  std::optional<Work> choose_work();
  [[nodiscard]] static bool lacks_cases(const Track& track);
  Track* next_ordinary();
  Track* next_large(Work work);
  void show_progress();

  // Running: planned.cpp.
  void run_ordinary(Track& track);
  void run_large(Track& track);
  void probe(Track& track);
  std::optional<PlannedCase> next_ordinary_case(Track& track) const;
  void run_batch(Track& track, const std::vector<PlannedCase>& cases);
  std::optional<Verdict> attempt(Track& track, Place place, const TrialOptions& order,
                                 const Case& test);
  std::optional<Verdict> run_paced(Track& track, Place place, const Case& test);
  void take(Track& track, Place place, const Case& test, const Verdict& verdict);
  void announce(const Track& track, const Case& test);

  // Replacing the cases that a target refuses: redraws.cpp.
  using RunCase = std::function<std::optional<Verdict>(const Case&)>;
  [[nodiscard]] static PlannedCase planned_case(const Track& track, Place place);
  /// Gives `run` the case, and then its redraws, until one is not refused. Returns the last
  /// verdict; or none if the run ends first, or the variant is given up.
  std::optional<Verdict> run_until_accepted(Track& track, PlannedCase planned, const RunCase& run);
  [[nodiscard]] static std::string shape_key(const Track& track, Place place);
  static void note_accepted(Track& track, const PlannedCase& planned,
                            const std::optional<Verdict>& verdict);
  void give_up(Track& track, const std::string& variant, const Verdict& refusal);

  // The corpus and imported cases: stored.cpp.
  void run_stored(const std::vector<StoredCase>& cases, Source source);
  void run_stored_batch(Track& track, const std::vector<Place>& places);
  /// No verdict means that the deadline or an interrupt came first.
  void take_stored(Track& track, Place place, std::optional<Verdict> verdict);
  void leave(const StoredCase& stored, Source source, const Verdict& skip);
  [[nodiscard]] std::optional<Verdict> why_too_large(const Case& test, Source source) const;

  // A baseline's cases, and the hunt: unplanned.cpp.
  std::optional<std::string> run_again(Track& track, Source source, const std::string& line);
  Track* next_hunted();
  void start_hunt(Track& track);
  void hunt(Track& track);

  // Shards, and diagnosis in a fixed order: shards.cpp.
  [[nodiscard]] std::int64_t first_own(const Track& track, Place from) const;
  void diagnose_in_order(Track& track);
  void follow_other_shards(Track& track, Place end);

  // Checkpoints: campaign_state.cpp.
  void restore(Track& track, const Checkpoint& checkpoint);
  void save_if_due();
  void save_changed();

  Session& session_;
  Recorder& recorder_;
  RunLimits limits_;
  Triage triage_;
  std::map<const TargetInfo*, Share> shares_;
  std::vector<Track> tracks_;
  std::vector<Unrun> unrun_;
  Clock::time_point started_;
  Clock::time_point deadline_ = no_deadline;
  Clock::time_point next_save_;
  TimeShares time_;
  int out_of_time_in_a_row_ = 0;
  std::string doing_;
};

}  // namespace ulpfuzz
