// How far a result's errors are from its budget.
#pragma once

#include <optional>

#include "reports/records.hpp"

namespace ulpfuzz::html {

/// The factor by which an element's error beyond half a ULP could grow within its budget. Under 1
/// it is over budget. Infinite if it has no such error.
double headroom_of(const Point& point);

/// The least among the elements that the result records; 0 if a case failed, and none if it judged
/// no case.
std::optional<double> headroom_of(const Result& result);

/// min(slack + growth(n), 2^18)
double units_allowed(const Budget& budget, double terms);

/// Whether the lengths of its profile count terms, and not the output's elements.
bool combines_terms(const Result& result);

}  // namespace ulpfuzz::html
