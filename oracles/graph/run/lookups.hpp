// The nodes that take elements by their values: gathers and scatters in lookups.cpp, and sorts in
// ranking.cpp. Each asks for the parts of its operands that it finds it needs, so a few rows of a
// huge table cost no more than those rows.
#pragma once

#include "oracles/graph/run/evaluator.hpp"

namespace ulpfuzz::traced {

template <class Real>
using Fetch = std::function<SharedBlock<Real>(const Part&)>;

template <class Real>
struct Lookup {
  const Setting<Real>& setting;
  int node;
  Region region;
  const Fetch<Real>& fetch;
  bool is_held;  ///< All that the region needs has been worked out, so any part of it is cheap.
};

template <class Real>
SharedBlock<Real> lookup_block(const Lookup<Real>& lookup);

/// Of a sort or an argsort.
template <class Real>
SharedBlock<Real> ranked_block(const Lookup<Real>& lookup);

}  // namespace ulpfuzz::traced
