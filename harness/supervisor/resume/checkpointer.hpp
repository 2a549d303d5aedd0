// Saves a campaign to its journal at intervals, and restores a campaign from those checkpoints.
//
// The cases of one track never depend on another track. So each track has its own checkpoints, and
// any mix of older and newer checkpoints is a valid state to continue from. Checkpoints are taken
// between steps, when every case that was drawn has its verdict. In a stepwise run, each failure
// has its diagnosis by then too.
#pragma once

#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/resume/checkpoint.hpp"

namespace ulpfuzz {

class Checkpointer {
 public:
  explicit Checkpointer(Campaign& campaign)
      : context_(campaign.context()), tracks_(campaign.tracks()) {}

  /// Call this before the campaign runs. Throws UsageError if a checkpoint is damaged.
  void restore(const SavedRun& saved);

  /// Call this between the campaign's steps.
  void save_if_due();

 private:
  void restore_track(Track& track, const Checkpoint& checkpoint) const;
  void save_changed_tracks();

  const RunContext& context_;
  std::vector<Track>& tracks_;
  Clock::time_point next_save_;
};

}  // namespace ulpfuzz
