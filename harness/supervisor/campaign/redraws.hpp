// Draws the cases of the plan, and replaces those that a target refuses.
//
// A refused case does not count towards `--cases` or `max_shapes`. Its place in the plan is drawn
// again until the target accepts a case. Each redraw is a pure function of the place and the number
// of the try, so shards and resumed runs arrive at the same cases as a whole run.
#pragma once

#include <functional>

#include "harness/supervisor/campaign/track.hpp"

namespace ulpfuzz {

struct PlannedCase {
  CasePlace place;
  Redraw redraw;
  Case test;
};

/// Whether a case was skipped because the target does not accept it.
bool is_refusal(const Verdict& verdict);

/// Returns the first case to try at an ordinary or large place.
PlannedCase planned_case(const Track& track, CasePlace place);

using RunCase = std::function<std::optional<Verdict>(const Case&)>;

/// Gives `run` the case, and then its redraws, until one is not refused. Returns the last verdict.
/// Returns none if the run ends first, or if the case's variant is given up.
std::optional<Verdict> run_until_accepted(Recorder& recorder, Track& track, PlannedCase planned,
                                          const RunCase& run);

/// Under `max_shapes`, remembers the shape of a case that was judged, for later cases to use.
void note_accepted(Track& track, const PlannedCase& planned, const std::optional<Verdict>& verdict);

}  // namespace ulpfuzz
