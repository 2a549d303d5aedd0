#include "reports/analysis/fitting.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// The factor on the measured units. Other seeds, and the hunt, find larger errors than one run
/// did.
constexpr double headroom = 2;
constexpr double spare_units = 1;
constexpr std::int64_t fewest_cases = 100;
constexpr std::int64_t many_cases = 1000;
/// Lines of up to `short_line` terms show the slack. The growth can be told only if some line has
/// at least `long_line` terms.
constexpr double short_line = 4;
constexpr double long_line = 1 << 12;

/// Returns the worst errors by length. Each point's `at` is its number of terms.
std::vector<Point> points_of(const Result& result) {
  std::vector<Point> points = result.profile.by_length;
  double most = 0;
  for (Point& point : points) {
    point.at = result.combines_terms ? point.at : 1;
    most = std::max(most, point.units_used);
  }
  if (result.errors.units_used > most * 1.01) {
    points.push_back({.at = 1, .units_used = result.errors.units_used});
  }
  return points;
}

double most_units(const std::vector<Point>& points, double longest) {
  double most = 0;
  for (const Point& point : points) {
    most = std::max(most, point.at <= longest ? point.units_used : 0);
  }
  return most;
}

// The worst errors of long lines are rare, and differ a hundredfold between seeds. So an error that
// rises with the length is used to guess how the kernel sums, not as a bound on the error.
Growth growth_shown(const Result& result, const std::vector<Point>& points, bool is_hidden) {
  if (!result.combines_terms) {
    return Growth::none;
  }
  const double base = std::max(most_units(points, short_line), 1.0);
  const double longest = std::ranges::max(points, {}, &Point::at).at;
  const auto looks_serial = [&](const Point& point) {
    return point.units_used > base + std::sqrt(point.at) / 4;
  };
  if (is_hidden || longest < long_line || std::ranges::any_of(points, looks_serial)) {
    return Growth::linear;
  }
  if (most_units(points, longest) <= 1.5 * base + 1) {
    return Growth::log;
  }
  return result.cases >= many_cases ? Growth::sqrt : Growth::linear;
}

Budget fitted(const Result& result, const std::vector<Point>& points, bool is_hidden) {
  Budget budget = result.budget;
  const Growth growth = std::min(growth_shown(result, points, is_hidden), budget.growth);
  double slack = headroom * most_units(points, short_line) + spare_units;
  for (const Point& point : points) {
    const double grown = growth >= Growth::sqrt ? growth_of(growth, point.at) : 0;
    slack = std::max(slack, headroom * point.units_used + spare_units - grown);
  }
  if (slack <= budget.slack) {
    budget.slack = std::min(std::ceil(slack), budget.slack);
    budget.growth = growth;
  }
  return budget;
}

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const bool is_plain = letter != '"' && letter != '\\' && (letter < 0 || letter >= ' ');
    result += is_plain ? std::string(1, letter) : fmt::format("\\u{:04x}", int{letter});
  }
  return result + "\"";
}

std::string why_not_fitted(const Result& result) {
  if (result.verdict != Outcome::pass) {
    return result.verdict == Outcome::fail ? "it has a finding" : "it was skipped";
  }
  return is_integer(result.dtype) && result.errors.abs == 0 ? "it is exact" : "";
}

/// Writes every key, since a target could loosen any key that the entry leaves out.
std::string every_key_of(const Budget& budget) {
  const std::initializer_list<std::pair<std::string_view, std::string>> keys = {
      {"ulps", spell_number(budget.ulps)},
      {"slack", spell_number(budget.slack)},
      {"growth", toml_string(name_of(budget.growth))},
      {"steps", spell_number(std::max(budget.steps, 0.0))},
      {"narrow", toml_string(name_of(budget.narrow))},
      {"max_ulp", spell_number(budget.max_ulp)},
      {"max_rel", spell_number(budget.max_rel)},
      {"max_abs", spell_number(budget.max_abs)},
      {"subnormals", toml_string(budget.flush_subnormals ? "flush" : "keep")},
      {"range", toml_string(budget.full_range ? "full" : "textbook")},
      {"zeros", toml_string(budget.signed_zeros ? "signed" : "unsigned")},
      {"ties", toml_string(budget.first_of_ties ? "first" : "any")},
      {"rounding", toml_string(budget.stochastic ? "stochastic" : "nearest")},
      {"deterministic", budget.deterministic ? "true" : "false"}};
  std::string text;
  for (const auto& [key, value] : keys) {
    text += fmt::format("{} = {}\n", key, value);
  }
  return text;
}

std::string entry_of(const Result& result, const Report& report) {
  std::vector<Point> points = points_of(result);
  // Rounding to a narrow output hides nearly every error of the compute type. The f32 result shows
  // those errors.
  const Result* const wide = find_result(report, result.target, Dtype::f32);
  bool is_hidden = bytes_of(result.dtype) < 4;
  if (is_hidden && wide != nullptr && wide->verdict == Outcome::pass) {
    is_hidden = false;
    std::ranges::copy(points_of(*wide), std::back_inserter(points));
  }
  points.push_back({.at = 1});
  const bool has_steps = result.budget.steps > 0;
  const Budget budget = has_steps ? result.budget : fitted(result, points, is_hidden);
  std::string remark = has_steps ? "; its steps pay for that, so it stays as it is" : "";
  if (result.cases < fewest_cases) {
    remark += "; so few that other seeds may exceed it";
  }
  return fmt::format(
      "\n# Up to {} units and {} ULP, in {} cases of up to {} elements{}\n[[budget]]\ntarget = {}\n"
      "dtype = \"{}\"\n{}",
      spell_error(result.errors.units_used), spell_error(result.errors.ulp),
      spell_count(result.cases), spell_count(result.largest_case_elements), remark,
      toml_string(result.target), name_of(result.dtype), every_key_of(budget));
}

}  // namespace

FittedBudgets fit_budgets(const Report& report) {
  FittedBudgets budgets{fmt::format("# Measured on {}, with seed {}.\n",
                                    toml_string(report.run.device_name), report.run.seed)};
  for (const Result& result : report.results) {
    if (const std::string reason = why_not_fitted(result); !reason.empty()) {
      budgets.text += fmt::format("\n# No budget for {} in {}: {}\n", toml_string(result.target),
                                  name_of(result.dtype), reason);
    } else {
      budgets.text += entry_of(result, report);
      ++budgets.entries;
    }
  }
  return budgets;
}

}  // namespace ulpfuzz
