#include "harness/supervisor/campaign/redraws.hpp"

#include <algorithm>

namespace ulpfuzz {
namespace {

/// A variant that has accepted no case after this many tries is given up. For a target that accepts
/// one case in 200, the chance of that is 1 in 20,000.
constexpr std::int64_t most_first_tries = 2'000;
/// Once a variant has accepted a case, only a target that has stopped working refuses this many.
constexpr std::int64_t most_later_tries = 50'000;
/// A large case is filled before a target can decline it, which takes seconds.
constexpr std::int64_t most_large_tries = 16;

/// Returns the key in `accepted_shapes`, or nothing if the target has no `max_shapes`.
std::string shape_key(const Track& track, CasePlace place) {
  return place.source == CaseSource::ordinary && track.subject.target->max_shapes > 0
             ? std::to_string(track.plan.shape_number(place.index))
             : "";
}

void give_up(Recorder& recorder, Track& track, const std::string& variant, const Verdict& refusal) {
  track.refused_variants.push_back(variant);
  if (track.refused_variants.size() >= track.subject.target->variants.size()) {
    track.quota.ordinary = 0;
    track.postponed.clear();
  }
  recorder.record_skip(
      track.subject,
      Verdict::skip(std::string(refused_too_often),
                    (variant.empty() ? "" : "in the variant " + variant + ": ") + refusal.detail));
}

}  // namespace

bool is_refusal(const Verdict& verdict) {
  return verdict.outcome == Outcome::skipped &&
         (verdict.reason == declined_case || verdict.reason == outside_the_domain);
}

PlannedCase planned_case(const Track& track, CasePlace place) {
  if (place.source == CaseSource::large) {
    return {place, {}, track.plan.large(place.index)};
  }
  const auto shape = track.accepted_shapes.find(shape_key(track, place));
  const Redraw redraw =
      shape == track.accepted_shapes.end() ? Redraw{} : Redraw{shape->second, shape->second};
  return {place, redraw, track.plan.redrawn_ordinary(place.index, redraw)};
}

std::optional<Verdict> run_until_accepted(Recorder& recorder, Track& track, PlannedCase planned,
                                          const RunCase& run) {
  const bool is_large = planned.place.source == CaseSource::large;
  const std::string variant = planned.test.variant;
  const bool has_run =
      track.result->cases > 0 && std::ranges::count(track.result->untried_variants, variant) == 0;
  const std::int64_t most_tries =
      is_large ? most_large_tries : (has_run ? most_later_tries : most_first_tries);
  // A shape that the target has accepted before is kept, since a new shape would be compiled.
  const auto kept = track.accepted_shapes.find(shape_key(track, planned.place));
  for (std::int64_t tries = 1; is_large || !track.has_given_up(variant); ++tries) {
    const std::optional<Verdict> verdict = run(planned.test);
    if (!verdict || !is_refusal(*verdict)) {
      note_accepted(track, planned, verdict);
      return verdict;
    }
    // Some domains have no large case at all.
    if (is_large && (tries == most_tries || verdict->reason == outside_the_domain)) {
      return verdict;
    }
    if (tries == most_tries) {
      give_up(recorder, track, variant, *verdict);
    }
    const std::int64_t next = planned.redraw.values + 1;
    planned.redraw = kept == track.accepted_shapes.end()
                         ? Redraw{next, next}
                         : Redraw{std::max(next, kept->second), kept->second};
    planned.test = is_large ? track.plan.redrawn_large(planned.place.index, planned.redraw)
                            : track.plan.redrawn_ordinary(planned.place.index, planned.redraw);
  }
  return std::nullopt;
}

void note_accepted(Track& track, const PlannedCase& planned,
                   const std::optional<Verdict>& verdict) {
  if (const std::string key = shape_key(track, planned.place);
      !key.empty() && verdict && verdict->outcome != Outcome::skipped) {
    track.accepted_shapes.try_emplace(key, planned.redraw.shape);
  }
}

}  // namespace ulpfuzz
