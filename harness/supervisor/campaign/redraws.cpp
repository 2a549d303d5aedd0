// A case that the target refuses does not count towards `--cases` or `max_shapes`. Its place in the
// plan is drawn again until the target takes a case. Each redraw is a pure function of the place
// and the number of the try, so shards and resumed runs arrive at the same cases as a whole run.
#include <algorithm>

#include "harness/supervisor/campaign/campaign.hpp"

namespace ulpfuzz {
namespace {

/// A variant that has taken no case after this many tries is given up. That leaves a predicate
/// which takes one case in 200 a chance of 1 in 20,000 of being given up.
constexpr std::int64_t most_first_tries = 2'000;
/// Once a variant has taken a case, only a target that has stopped working refuses this many.
constexpr std::int64_t most_later_tries = 50'000;
/// A large case is filled before a target can decline it, which takes seconds.
constexpr std::int64_t most_large_tries = 16;

}  // namespace

bool is_refusal(const Verdict& verdict) {
  return verdict.outcome == Outcome::skipped &&
         (verdict.reason == declined_case || verdict.reason == outside_the_domain);
}

Campaign::PlannedCase Campaign::planned_case(const Track& track, Place place) {
  if (place.source == Source::large) {
    return {place, {}, track.plan.large(place.index)};
  }
  const auto shape = track.accepted_shapes.find(shape_key(track, place));
  const Redraw redraw =
      shape == track.accepted_shapes.end() ? Redraw{} : Redraw{shape->second, shape->second};
  return {place, redraw, track.plan.redrawn_ordinary(place.index, redraw)};
}

std::optional<Verdict> Campaign::run_until_accepted(Track& track, PlannedCase planned,
                                                    const RunCase& run) {
  const bool is_large = planned.place.source == Source::large;
  const std::string variant = planned.test.variant;
  const bool has_run =
      track.result->cases > 0 && std::ranges::count(track.result->untried_variants, variant) == 0;
  const std::int64_t most_tries =
      is_large ? most_large_tries : (has_run ? most_later_tries : most_first_tries);
  // A shape that the target has taken before is kept, since a new one would be compiled.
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
      give_up(track, variant, *verdict);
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

std::string Campaign::shape_key(const Track& track, Place place) {
  return place.source == Source::ordinary && track.subject.target->max_shapes > 0
             ? std::to_string(track.plan.shape_number(place.index))
             : "";
}

void Campaign::note_accepted(Track& track, const PlannedCase& planned,
                             const std::optional<Verdict>& verdict) {
  if (const std::string key = shape_key(track, planned.place);
      !key.empty() && verdict && verdict->outcome != Outcome::skipped) {
    track.accepted_shapes.try_emplace(key, planned.redraw.shape);
  }
}

void Campaign::give_up(Track& track, const std::string& variant, const Verdict& refusal) {
  track.refused_variants.push_back(variant);
  if (track.refused_variants.size() >= track.subject.target->variants.size()) {
    track.quota.ordinary = 0;
    track.postponed.clear();
  }
  recorder_.record_skip(
      track.subject,
      Verdict::skip(std::string(refused_too_often),
                    (variant.empty() ? "" : "in the variant " + variant + ": ") + refusal.detail));
}

}  // namespace ulpfuzz
