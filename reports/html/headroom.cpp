#include "reports/html/headroom.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ulpfuzz::html {
namespace {

constexpr double rounding = 0.5;
constexpr double unbounded = std::numeric_limits<double>::infinity();

bool combines_terms(const Result& result) {
  if (result.worst_element && result.worst_element->terms > 1) {
    return true;
  }
  // A report does not hold the op's signature, but a point's errors give away its allowance.
  return std::ranges::any_of(result.profile.by_length, [&](const Point& point) {
    const double grown = units_allowed(result.budget, point.at);
    return grown > 1.1 * units_allowed(result.budget, 1) &&
           std::abs(point.units_used * headroom_of(point) / grown - 1) < 1e-3;
  });
}

}  // namespace

double headroom_of(const Point& point) {
  if (point.ulp <= rounding || point.budget_used <= 0) {
    return unbounded;
  }
  const double allowed_ulp = point.ulp / point.budget_used;
  return std::isfinite(point.ulp) ? std::max(allowed_ulp - rounding, 0.0) / (point.ulp - rounding)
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
  const double n = std::max(terms, 1.0);
  const std::array<double, names_of(Growth{}).size()> growth = {0, std::log2(n), std::sqrt(n),
                                                                2 * n};
  return std::min(budget.slack + growth.at(static_cast<std::size_t>(budget.growth)), 0x1p18);
}

std::string_view op_of(const Result& result) {
  return std::string_view(result.target).substr(0, result.target.find('/'));
}

std::set<std::string_view> ops_that_combine_terms(const std::vector<Result>& results) {
  std::set<std::string_view> ops;
  for (const Result& result : results) {
    if (combines_terms(result)) {
      ops.insert(op_of(result));
    }
  }
  return ops;
}

}  // namespace ulpfuzz::html
