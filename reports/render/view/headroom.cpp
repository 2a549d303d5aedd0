#include "reports/render/view/headroom.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ulpfuzz {
namespace {

constexpr double rounding_ulp = 0.5;
constexpr double unbounded = std::numeric_limits<double>::infinity();

}  // namespace

double headroom_of(const Point& point) {
  if (point.ulp <= rounding_ulp || point.budget_used <= 0) {
    return unbounded;
  }
  const double allowed_ulp = point.ulp / point.budget_used;
  return std::isfinite(point.ulp)
             ? std::max(allowed_ulp - rounding_ulp, 0.0) / (point.ulp - rounding_ulp)
             : 0;
}

std::optional<Headroom> headroom_of(const Result& result) {
  if (result.verdict != Outcome::pass) {
    return result.verdict == Outcome::fail ? std::optional(Headroom{}) : std::nullopt;
  }
  double least = unbounded;
  if (result.worst_element) {
    const Errors& errors = result.worst_element->errors;
    least = headroom_of(Point{.ulp = errors.ulp, .budget_used = errors.budget_used});
  }
  for (const auto* const points : {&result.profile.by_length, &result.profile.by_input}) {
    for (const Point& point : *points) {
      least = std::min(least, headroom_of(point));
    }
  }
  const double units = result.errors.units_used;
  if (units > 0 && (result.profile.by_length.empty() || std::isinf(least))) {
    return Headroom{std::min(least, std::max(units_allowed(result.budget, 1) / units, 1.0)), true};
  }
  return Headroom{least};
}

double units_allowed(const Budget& budget, double terms) {
  return std::min(budget.slack + growth_of(budget.growth, terms), 0x1p18);
}

}  // namespace ulpfuzz
