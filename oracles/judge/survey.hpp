// The sample of a case's elements that its profile is drawn from.
#pragma once

#include <algorithm>

#include "oracles/judge/tally.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// Calls `visit(i)` for each element of the box that is in the sample: about 128 of the output,
/// evenly spread, and the same ones however the output is cut into boxes.
template <class Visit>
void for_each_surveyed(const Box& box, std::int64_t elements, Visit visit) {
  // An odd stride does not stay in the same columns of a width that is a power of two.
  const std::int64_t stride = (elements / 128) | 1;
  const std::int64_t shift = box.pitch % stride;
  std::int64_t ahead = (stride + stride / 2 - box.first % stride) % stride;
  for (std::int64_t run = 0; run < box.runs; ++run) {
    for (std::int64_t i = ahead; i < box.length; i += stride) {
      visit(static_cast<int>(run * box.length + i));
    }
    ahead += ahead < shift ? stride - shift : -shift;
  }
}

/// Sets the verdict's profile and error map.
void add_profile(Verdict& verdict, const Op& op, const Problem& problem, const Tally& tally);

}  // namespace ulpfuzz
