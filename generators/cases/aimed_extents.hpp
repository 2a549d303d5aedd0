// Gives a drawn case extents that are chosen on purpose. The other extents shrink to make room.
#pragma once

#include "core/case/target.hpp"
#include "generators/cases/draw.hpp"
#include "generators/cases/shapes.hpp"

namespace ulpfuzz {

/// The place in `extents_of` of the axis that the first input's lines run along, or -1 if that
/// cannot vary.
int place_of_lines(const Case& test, const Signature& signature);

/// The extent nearest to `wanted` that the op and the target take at a place.
std::int64_t extent_near(const Case& test, const Signature& signature, const TargetInfo& target,
                         int place, std::int64_t wanted);

/// Returns the case as it was if the target would not take the result.
Case with_aimed_extent(const Case& test, const Signature& signature, const TargetInfo& target,
                       int place, std::int64_t wanted);

/// Each `number` gives another of the extents that real models have.
Case with_model_extent(Draw& draw, const Case& test, const Signature& signature,
                       const TargetInfo& target, std::int64_t number);

/// Draws the extents that the target's `dims` restrict, and favours the ends of their ranges.
Case with_drawn_dims(Draw& draw, Case test, const Signature& signature, const TargetInfo& target);

/// Does that for a large case, and then brings it back to its edge along an unrestricted axis.
Case with_drawn_dims(Draw& draw, Case test, const Signature& signature, const TargetInfo& target,
                     Edge edge);

}  // namespace ulpfuzz
