// How far a result's errors are from its budget.
#pragma once

#include <optional>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// The factor by which an element's error could grow before it exceeds the budget, not counting the
/// half ULP of rounding. Below 1, the element is over budget. Infinite if it is rounded correctly.
double headroom_of(const Point& point);

struct Headroom {
  double factor = 0;
  /// The factor is a lower bound. No recorded element gives the true one, so it is taken from the
  /// units that the budget allows for one term.
  bool at_least = false;
};

/// The smallest headroom among the elements that the result records. Returns a factor of 0 if a
/// case failed, and nothing if the result was skipped.
std::optional<Headroom> headroom_of(const Result& result);

/// The units that a budget allows for n terms: min(slack + growth(n), 2^18).
double units_allowed(const Budget& budget, double terms);

}  // namespace ulpfuzz
