#include "harness/supervisor/resume/checkpointer.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// The interval grows with the run, so that a kill loses at most this share of the work so far.
constexpr double most_lost_share = 0.1;
/// A shorter interval would save after nearly every batch.
constexpr double least_interval_seconds = 0.05;
/// However long a run is, a kill loses no more than this and the step that was under way.
constexpr double most_interval_seconds = 30;
/// The interval is at least this many times what saving took, so that saving costs at most 2%.
constexpr double least_interval_for_cost = 50;

}  // namespace

void Checkpointer::restore(const SavedRun& saved) {
  std::vector<std::pair<Track*, const Checkpoint*>> restored;
  for (Track& track : tracks_) {
    const auto found = saved.checkpoints.find({track.subject.target->name, track.subject.dtype});
    if (found != saved.checkpoints.end()) {
      context_.recorder.restore(track.subject, found->second.tally);
      restored.emplace_back(&track, &found->second);
    }
  }
  context_.recorder.carry(saved.report.findings);
  try {
    for (const auto& [track, checkpoint] : restored) {
      restore_track(*track, *checkpoint);
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: a checkpoint is damaged: {}; run without --resume",
                                 saved.journal.string(), error.what()));
  }
  // The new journal replaces the old one, so it needs every checkpoint from the start.
  for (Track& track : tracks_) {
    track.is_saved = false;
  }
  save_changed_tracks();
}

void Checkpointer::restore_track(Track& track, const Checkpoint& checkpoint) const {
  static_cast<Position&>(track) = checkpoint.position;
  context_.triage.restore(track.subject, checkpoint.triage);
  // The target's tracks were saved at different times. The latest has the largest figures.
  TargetShare& share = *track.share;
  for (std::size_t i = 0; i < std::min(share.seconds.size(), checkpoint.shares.size()); ++i) {
    share.seconds.at(i) = std::max(share.seconds.at(i), checkpoint.shares[i]);
  }
}

// An interrupt or the deadline may have cut the last step short. An unbroken run would never be in
// that state, so it is not saved.
void Checkpointer::save_if_due() {
  if (Clock::now() < next_save_ || was_interrupted() || Clock::now() >= context_.deadline) {
    return;
  }
  const std::clock_t start = std::clock();
  save_changed_tracks();
  const double cost = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const double interval = std::clamp(seconds_since(context_.started) * most_lost_share,
                                     least_interval_seconds, most_interval_seconds);
  next_save_ = after(Clock::now(), std::max(interval, least_interval_for_cost * cost));
}

void Checkpointer::save_changed_tracks() {
  for (Track& track : tracks_) {
    if (track.is_saved) {
      continue;
    }
    TriageNotes notes = context_.triage.save(track.subject);
    // Diagnosis will change the findings without a step of this track, so they need another save.
    track.is_saved = notes.waiting.empty();
    const auto& shares = track.share->seconds;
    append(context_.recorder.journal(),
           Checkpoint{seconds_since(context_.started),
                      context_.recorder.save(track.subject, track.is_saved),
                      static_cast<const Position&>(track),
                      std::move(notes),
                      {shares.begin(), shares.end()}});
  }
}

}  // namespace ulpfuzz
