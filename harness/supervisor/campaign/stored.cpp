// The cases of the corpus and of `--cases-from`.
#include <algorithm>

#include <fmt/format.h>

#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

constexpr std::size_t stored_batch = 64;

}  // namespace

// A case that was stored on purpose runs on the cpu device too, unless it is told not to.
std::optional<Verdict> Campaign::why_too_large(const Case& test, Source source) const {
  const Large choice = source == Source::corpus ? session_.options().large : limits_.large;
  if (choice != Large::off || largest_operand(test) < large_elements) {
    return std::nullopt;
  }
  return Verdict::skip("a large case", "large cases are off; --large on runs it");
}

void Campaign::run_stored(const std::vector<StoredCase>& cases, Source source) {
  const bool is_corpus = source == Source::corpus;
  const auto progress = is_corpus ? &Position::corpus : &Position::imported;
  std::vector<const StoredCase*> strays;
  std::map<Track*, std::vector<Place>> batches;
  const std::vector<const TargetInfo*> selected = session_.select(session_.options().arguments);
  for (const StoredCase& stored : cases) {
    const auto track = std::ranges::find_if(tracks_, [&](const Track& one) {
      return one.subject.target->name == stored.target && one.subject.dtype == stored.test.dtype();
    });
    if (track == tracks_.end()) {
      const auto target = std::ranges::find(selected, stored.target, &TargetInfo::name);
      if (target != selected.end() && session_.wants(stored.test.dtype())) {
        leave(stored, source,
              session_.cannot_run(**target, stored.test.dtype())
                  .value_or(Verdict::skip(std::string(outside_the_domain),
                                          "it does not take that dtype")));
      } else if (std::ranges::count(session_.capabilities().targets, stored.target,
                                    &TargetInfo::name) == 0) {
        strays.push_back(&stored);
        if (!session_.is_of_an_omitted_plugin(stored.target)) {
          unrun_.push_back({&stored, "its target is not loaded"});
        }
      }
      continue;
    }
    auto& own = track->stored.at(static_cast<std::size_t>(source));
    const Place place{source, std::ssize(own)};
    own.push_back(&stored);
    if (place.index < (*track.*progress).next || first_own(*track, place) != place.index ||
        was_interrupted()) {
      continue;
    }
    const TargetDtype& subject = track->subject;
    const std::optional<Verdict> refusal = why_too_large(stored.test, source);
    const bool goes_alone = refusal || needs_pacing(stored.test, subject) ||
                            !is_runnable(stored.test, *subject.signature, *subject.target);
    std::vector<Place>& batch = batches[&*track];
    if (goes_alone || batch.size() == stored_batch) {
      run_stored_batch(*track, std::exchange(batch, {}));
    }
    if (!goes_alone) {
      batch.push_back(place);
      continue;
    }
    doing_ = stored.place;
    take_stored(
        *track, place,
        refusal ? refusal : attempt(*track, place, recorder_.order_for(subject), stored.test));
    diagnose_in_order(*track);
    save_if_due();
  }
  std::int64_t replayed = 0;
  for (Track& track : tracks_) {
    run_stored_batch(track, batches[&track]);
    replayed += (track.*progress).ran;
  }
  if (!cases.empty()) {
    session_.console().print(
        is_corpus ? fmt::format("Replayed {} of the corpus's {} case(s)\n", replayed, cases.size())
                  : fmt::format("Ran {} of {} imported case(s)\n", replayed, cases.size()));
  }
  if (!strays.empty()) {
    session_.console().warn(
        fmt::format("{} case(s) of the corpus are of targets that are not loaded, such as {} at {}",
                    strays.size(), strays.front()->target, strays.front()->place));
  }
}

void Campaign::run_stored_batch(Track& track, const std::vector<Place>& places) {
  if (places.empty()) {
    return;
  }
  doing_ = track.stored_at(places.front()).place;
  std::vector<std::string> lines;
  for (const Place place : places) {
    lines.push_back(to_line(track.stored_at(place).test, *track.subject.signature));
  }
  std::size_t done = 0;
  session_.client().run(recorder_.order_for(track.subject), lines, deadline_,
                        [&](std::size_t /*number*/, const Verdict& verdict) {
                          take_stored(track, places[done++], verdict);
                          return true;
                        });
  while (done < places.size()) {
    take_stored(track, places[done++], std::nullopt);
  }
  diagnose_in_order(track);
  save_if_due();
}

void Campaign::take_stored(Track& track, Place place, std::optional<Verdict> verdict) {
  const bool is_corpus = place.source == Source::corpus;
  if (!verdict && was_interrupted()) {
    return;
  }
  if (!verdict) {
    verdict = Verdict::skip(
        is_corpus ? "the time ran out in the corpus" : "the time ran out in --cases-from",
        "give the run more --time");
  }
  take(track, place, track.stored_at(place).test, *verdict);
  auto& progress = is_corpus ? track.corpus : track.imported;
  if (verdict->outcome == Outcome::skipped) {
    leave(track.stored_at(place), place.source, *verdict);
  } else {
    ++progress.ran;
  }
  progress.next = place.index + 1;
  track.is_saved = false;
}

void Campaign::leave(const StoredCase& stored, Source source, const Verdict& skip) {
  const std::string reason = fmt::format("{}: {}", skip.reason, skip.detail);
  session_.console().warn(
      fmt::format("{}: skipped for {}, {}", stored.place, stored.target, reason));
  if (source == Source::corpus) {
    unrun_.push_back({&stored, reason});
  }
}

}  // namespace ulpfuzz
