#include "harness/supervisor/campaign/stored_cases.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// Enough to hide the round trip to the worker. Checkpoints can come only between batches, so a
/// batch is larger only while the track's cases are quick.
constexpr double least_stored_batch = 64;
constexpr double most_stored_batch = 2048;
constexpr double stored_batch_seconds = 0.2;

bool is_full(std::size_t batch, const Result& result) {
  const double rate =
      result.cases == 0 ? 0 : static_cast<double>(result.cases) / result.timings.total_seconds;
  return static_cast<double>(batch) >=
         std::clamp(rate * stored_batch_seconds, least_stored_batch, most_stored_batch);
}

}  // namespace

void StoredCaseRunner::run(const std::vector<StoredCase>& cases) {
  const Session& session = context_.session;
  const std::vector<const TargetInfo*> selected = session.select(session.options().arguments);
  for (const StoredCase& stored : cases) {
    const auto track = std::ranges::find_if(tracks_, [&](const Track& one) {
      return one.subject.target->name == stored.target && one.subject.dtype == stored.test.dtype();
    });
    if (track == tracks_.end()) {
      note_without_track(stored, selected);
    } else {
      add(*track, stored);
    }
  }
  for (Track& track : tracks_) {
    run_batch(track);
  }
  print_summary(cases.size());
}

Position::Stored& StoredCaseRunner::progress_of(Track& track) const {
  return source_ == CaseSource::corpus ? track.corpus : track.imported;
}

void StoredCaseRunner::add(Track& track, const StoredCase& stored) {
  auto& list = track.stored.at(static_cast<std::size_t>(source_));
  const CasePlace place{source_, std::ssize(list)};
  list.push_back(&stored);
  const bool ran_before_a_resume = place.index < progress_of(track).next;
  if (ran_before_a_resume || !track.is_own(place) || was_interrupted()) {
    return;
  }
  const std::optional<Verdict> skip = skip_if_large_is_off(context_, stored.test, source_);
  const bool goes_alone = skip || !can_be_batched(track.subject, stored.test);
  if (goes_alone || is_full(batches_[&track].size(), *track.result)) {
    run_batch(track);
  }
  if (!goes_alone) {
    batches_[&track].push_back(place);
    return;
  }
  context_.progress.set_activity(stored.place);
  record(track, place,
         skip ? skip
              : runner_.execute(track, place, stored.test,
                                context_.recorder.order_for(track.subject)));
  end_step_(track);
}

// A case whose target or dtype the command line leaves out needs no mention.
void StoredCaseRunner::note_without_track(const StoredCase& stored,
                                          const std::vector<const TargetInfo*>& selected) {
  const Session& session = context_.session;
  const auto target = std::ranges::find(selected, stored.target, &TargetInfo::name);
  if (target != selected.end() && session.wants(stored.test.dtype())) {
    note_skipped(stored, session.cannot_run(**target, stored.test.dtype())
                             .value_or(Verdict::skip(std::string(outside_the_domain),
                                                     "it does not take that dtype")));
  } else if (std::ranges::count(session.capabilities().targets, stored.target, &TargetInfo::name) ==
             0) {
    of_unloaded_targets_.push_back(&stored);
    if (!session.is_of_an_omitted_plugin(stored.target)) {
      unrun_.push_back({&stored, "its target is not loaded"});
    }
  }
}

void StoredCaseRunner::run_batch(Track& track) {
  const std::vector<CasePlace> places = std::exchange(batches_[&track], {});
  if (places.empty()) {
    return;
  }
  context_.progress.set_activity(track.stored_at(places.front()).place);
  std::vector<std::string> lines;
  for (const CasePlace place : places) {
    lines.push_back(to_line(track.stored_at(place).test, *track.subject.signature));
  }
  std::size_t done = 0;
  runner_.execute_batch(track, lines, [&](std::size_t /*number*/, const Verdict& verdict) {
    record(track, places[done++], verdict);
    return true;
  });
  while (done < places.size()) {
    record(track, places[done++], std::nullopt);
  }
  end_step_(track);
}

void StoredCaseRunner::record(Track& track, CasePlace place, std::optional<Verdict> verdict) {
  if (!verdict && was_interrupted()) {
    return;
  }
  if (!verdict) {
    verdict = Verdict::skip(source_ == CaseSource::corpus ? "the time ran out in the corpus"
                                                          : "the time ran out in --cases-from",
                            "give the run more --time");
  }
  runner_.record(track, place, track.stored_at(place).test, *verdict);
  if (verdict->outcome == Outcome::skipped) {
    note_skipped(track.stored_at(place), *verdict);
  } else {
    ++progress_of(track).ran;
  }
  progress_of(track).next = place.index + 1;
}

void StoredCaseRunner::note_skipped(const StoredCase& stored, const Verdict& skip) {
  const std::string reason = fmt::format("{}: {}", skip.reason, skip.detail);
  context_.session.console().warn(
      fmt::format("{}: skipped for {}, {}", stored.place, stored.target, reason));
  if (source_ == CaseSource::corpus) {
    unrun_.push_back({&stored, reason});
  }
}

void StoredCaseRunner::print_summary(std::size_t all_cases) const {
  Console& console = context_.session.console();
  std::int64_t ran = 0;
  for (Track& track : tracks_) {
    ran += progress_of(track).ran;
  }
  if (all_cases > 0) {
    console.print(source_ == CaseSource::corpus
                      ? fmt::format("Replayed {} of the corpus's {} case(s)\n", ran, all_cases)
                      : fmt::format("Ran {} of {} imported case(s)\n", ran, all_cases));
  }
  if (!of_unloaded_targets_.empty()) {
    const StoredCase& first = *of_unloaded_targets_.front();
    console.warn(
        fmt::format("{} case(s) of the corpus are of targets that are not loaded, such as {} at {}",
                    of_unloaded_targets_.size(), first.target, first.place));
  }
}

std::optional<Verdict> skip_if_large_is_off(const RunContext& context, const Case& test,
                                            CaseSource source) {
  const Large choice =
      source == CaseSource::corpus ? context.session.options().large : context.limits.large;
  if (choice != Large::off || largest_operand(test) < large_elements) {
    return std::nullopt;
  }
  return Verdict::skip("a large case", "large cases are off; --large on runs it");
}

}  // namespace ulpfuzz
