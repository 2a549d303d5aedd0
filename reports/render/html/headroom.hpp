// How far a result's errors are from its budget.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz::html {

/// The factor by which an element's error beyond half a ULP could grow within its budget. Under 1
/// it is over budget. Infinite if it has no such error.
double headroom_of(const Point& point);

struct Headroom {
  double factor = 0;
  bool at_least = false;  ///< No recorded element tells, so this is what the budget gives n = 1.
};

/// The least among the elements that the result records; 0 if a case failed, and none if it judged
/// no case.
std::optional<Headroom> headroom_of(const Result& result);

/// min(slack + growth(n), 2^18)
double units_allowed(const Budget& budget, double terms);

/// `softmax`, of `softmax/wave`.
std::string_view op_of(const Result& result);

}  // namespace ulpfuzz::html
