// The state of one target in one dtype during a fuzz run.
//
// Each selected target and dtype that can run has a `Track`. The cases of one track never depend on
// another track, which is what lets a run be sharded and resumed. `Position` is the part of a track
// that a checkpoint stores. The rest can be rebuilt from the options.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <vector>

#include "generators/cases/plan.hpp"
#include "generators/mutate/hunt.hpp"
#include "harness/supervisor/campaign/run_limits.hpp"
#include "harness/supervisor/campaign/time_shares.hpp"
#include "harness/supervisor/results/recorder.hpp"

namespace ulpfuzz {

/// Where a case comes from, in the order in which a stepwise run takes a track's cases. Probes and
/// the hunt's cases are `other`. The numbers enter the choice of a case's shard, so do not reorder.
enum class CaseSource { corpus, imported, ordinary, large, other };

/// Identifies a case within its track.
struct CasePlace {
  CaseSource source = CaseSource::other;
  std::int64_t index = 0;

  auto operator<=>(const CasePlace&) const = default;
};

/// How far a track has got.
struct Position {
  struct Stored {
    std::int64_t next = 0;
    std::int64_t ran = 0;  ///< Excludes skipped cases, and the cases of other shards.
  };

  Stored corpus;
  Stored imported;
  Quota quota;
  Quota next;  ///< The index of the next case of each kind.
  std::int64_t ordinary_cases = 0;
  double ordinary_seconds = 0;
  int hangs = 0;
  int large_skips_in_a_row = 0;
  std::int64_t hunted = 0;
  double hunt_seconds = 0;
  std::vector<std::int64_t> postponed;  ///< Costly ordinary cases that wait for the cheap ones.
  std::vector<std::string> refused_variants;  ///< They refused every case, and get no more.
  /// Under `max_shapes`: for each shape's number, the redraw that the target accepted.
  std::map<std::string, std::int64_t> accepted_shapes;
  /// The other shards' cases before this place have been tried. See ordered_diagnosis.hpp.
  CasePlace followed = {CaseSource::corpus};
};

/// The time that a target has had, over all its dtypes.
struct TargetShare {
  TimeShares::ByWork<double> seconds = {};
};

struct Track : Position {
  TargetDtype subject;
  Plan plan;
  Shard shard;
  std::shared_ptr<TargetShare> share;  ///< Shared by the tracks of one target.
  const Result* result;
  std::array<std::vector<const StoredCase*>, 2> stored;  ///< The corpus, and the imported cases.
  /// A target's dtypes take turns at the large cases. This dtype has turn `turn` of `turns`.
  std::int64_t turn = 0;
  std::int64_t turns = 1;
  std::uint64_t tie_break = 0;  ///< Varies with the seed, so short runs reach different targets.
  std::optional<Hunt> hunt;     ///< Only in a timed run.
  std::vector<std::pair<CasePlace, Failure>> undiagnosed;  ///< Only in a stepwise run.
  bool is_saved = true;  ///< Whether it is unchanged since its last checkpoint, or since the start.

  [[nodiscard]] bool has_ordinary_left() const {
    return next.ordinary < quota.ordinary || !postponed.empty();
  }

  [[nodiscard]] bool has_given_up(const std::string& variant) const {
    return std::ranges::count(refused_variants, variant) > 0;
  }

  [[nodiscard]] bool has_hung_too_often() const { return hangs >= most_hangs; }

  [[nodiscard]] const StoredCase& stored_at(CasePlace place) const {
    return *stored.at(static_cast<std::size_t>(place.source)).at(place.index);
  }

  /// Whether the track has too few judged cases for a pass, and can still hope to get them.
  [[nodiscard]] bool lacks_cases() const;

  /// Returns the index of this shard's first case at or after `from`.
  [[nodiscard]] std::int64_t first_own(CasePlace from) const;

  [[nodiscard]] bool is_own(CasePlace place) const { return first_own(place) == place.index; }
};

/// Adds every subject to the report, and returns a track for each subject that can run. The others
/// are recorded as skipped.
std::vector<Track> make_tracks(const Session& session, Recorder& recorder,
                               const std::vector<TargetDtype>& subjects, const RunLimits& limits);

}  // namespace ulpfuzz
