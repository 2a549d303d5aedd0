// Which finding a failure joins depends on the failures before it. So a stepwise campaign diagnoses
// each subject's failures one at a time, in the order of its cases; and before a shard diagnoses
// one of its own, it tries the other shards' earlier cases too. Only subjects that fail pay for
// that.
#include <fmt/format.h>

#include "core/util/text.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {

// Without the offset, the first shard would get the first large case of every subject.
std::int64_t Campaign::first_own(const Track& track, Place from) const {
  const std::int64_t count = limits_.shard.count;
  const std::uint64_t hash =
      hash_text(fmt::format("{} {} {}", static_cast<int>(from.source), track.subject.target->name,
                            name_of(track.subject.dtype)));
  const auto offset = static_cast<std::int64_t>(hash >> 32);
  return from.index + (limits_.shard.index + count - (from.index + offset) % count) % count;
}

void Campaign::diagnose_in_order(Track& track) {
  for (const auto& [place, failure] : std::exchange(track.undiagnosed, {})) {
    if (limits_.shard.count > 1) {
      follow_other_shards(track, place);
    }
    doing_ = "diagnosing";
    triage_.add(track.subject, failure.test, failure.verdict, Owner::this_run,
                place.source == Source::corpus);
    triage_.drain();
  }
}

void Campaign::follow_other_shards(Track& track, Place end) {
  const TargetDtype& subject = track.subject;
  const Quota whole = limits_.quota_for(subject, track.turn == 0);
  const std::array sizes = {std::ssize(track.stored[0]), std::ssize(track.stored[1]),
                            whole.ordinary, whole.large};
  const TrialOptions order{subject.target->name, subject.budget, unbeatable_records()};
  const auto follow = [&](Source source, const Case& test, const Verdict& verdict) {
    if (verdict.outcome == Outcome::fail) {
      triage_.add(subject, test, verdict, Owner::another_shard, source == Source::corpus);
      triage_.drain();
    }
  };
  while (track.followed < end && track.followed.source != Source::other && !was_interrupted()) {
    const auto [source, index] = track.followed;
    const auto number = static_cast<std::size_t>(source);
    if (index >= sizes.at(number)) {
      track.followed = {static_cast<Source>(number + 1)};
      continue;
    }
    ++track.followed.index;
    if (first_own(track, {source, index}) == index) {
      continue;
    }
    const auto run = [&, source = source](const Case& test) -> std::optional<Verdict> {
      if (const auto reason = why_not_runnable(test, *subject.signature, *subject.target)) {
        return Verdict::skip(std::string(outside_the_domain), *reason);
      }
      announce(track, test);
      const Paced paced =
          run_if_it_can_finish(session_.client(), subject, order, test, no_deadline);
      if (paced.failed_pilot) {
        follow(source, paced.failed_pilot->first, paced.failed_pilot->second);
      }
      if (paced.verdict) {
        follow(source, test, *paced.verdict);
      }
      return paced.verdict;
    };
    if (number >= track.stored.size()) {
      run_until_accepted(track, planned_case(track, {source, index}), run);
    } else if (const Case& test = track.stored.at(number)[index]->test;
               !why_too_large(test, source)) {
      run(test);
    }
  }
}

}  // namespace ulpfuzz
