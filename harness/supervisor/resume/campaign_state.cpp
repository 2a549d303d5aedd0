// A subject's cases depend on no other's, so each has checkpoints of its own, and any mix of older
// and newer ones is a state to go on from. They are taken between steps, when every case that was
// drawn has its verdict and, in a stepwise run, its diagnosis.
#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// Between these, a kill costs a tenth of the run so far.
constexpr double least_interval_seconds = 0.05;
constexpr double most_interval_seconds = 30;
/// Checkpoints take at most 2% of the time.
constexpr double least_interval_for_cost = 50;

}  // namespace

void Campaign::go_on_from(const SavedRun& saved) {
  std::vector<std::pair<Track*, const Checkpoint*>> restored;
  for (Track& track : tracks_) {
    const auto found = saved.checkpoints.find({track.subject.target->name, track.subject.dtype});
    if (found != saved.checkpoints.end()) {
      recorder_.restore(track.subject, found->second.tally);
      restored.emplace_back(&track, &found->second);
    }
  }
  recorder_.carry(saved.report.findings);
  try {
    for (const auto& [track, checkpoint] : restored) {
      restore(*track, *checkpoint);
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: a checkpoint is damaged: {}; run without --resume",
                                 saved.journal.string(), error.what()));
  }
  // The new journal starts with all that the old one had.
  for (Track& track : tracks_) {
    track.is_saved = false;
  }
  save_changed();
}

void Campaign::restore(Track& track, const Checkpoint& checkpoint) {
  static_cast<Position&>(track) = checkpoint.position;
  triage_.restore(track.subject, checkpoint.triage);
  Share& share = *track.share;
  for (std::size_t i = 0; i < std::min(share.seconds.size(), checkpoint.shares.size()); ++i) {
    share.seconds.at(i) = std::max(share.seconds.at(i), checkpoint.shares[i]);
  }
  share.has_failed = share.has_failed || checkpoint.tally.result.failed_cases > 0;
  start_hunt(track);
}

// An interrupt or the deadline cuts a batch or a diagnosis short, which no unbroken run would.
void Campaign::save_if_due() {
  if (limits_.is_gate || Clock::now() < next_save_ || was_interrupted() ||
      Clock::now() >= deadline_) {
    return;
  }
  const std::clock_t start = std::clock();
  save_changed();
  const double cost = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  next_save_ =
      after(Clock::now(), std::max(std::clamp(seconds_since(started_) / 10, least_interval_seconds,
                                              most_interval_seconds),
                                   least_interval_for_cost * cost));
}

void Campaign::save_changed() {
  for (Track& track : tracks_) {
    if (track.is_saved) {
      continue;
    }
    TriageNotes notes = triage_.save(track.subject);
    track.is_saved = notes.waiting.empty();  // Diagnosis changes it without touching its track.
    const auto& shares = track.share->seconds;
    append(recorder_.journal(), Checkpoint{seconds_since(started_),
                                           recorder_.save(track.subject, track.is_saved),
                                           static_cast<const Position&>(track),
                                           std::move(notes),
                                           {shares.begin(), shares.end()}});
  }
}

}  // namespace ulpfuzz
