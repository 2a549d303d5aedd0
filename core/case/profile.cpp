#include "core/case/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

namespace ulpfuzz {
namespace {

int range_of_length(double length) { return std::ilogb(std::max(length, 1.0)); }

/// A binade each from 2^-8 to 2^8, and then twice as many binades at each step.
int range_of_value(double value) {
  constexpr int fine = 8;
  constexpr int middle = 32;
  if (value == 0) {
    return 0;
  }
  const int exponent = std::ilogb(value);
  const auto distance = static_cast<unsigned>(std::abs(exponent));
  const int steps = distance < fine ? static_cast<int>(distance)
                                    : fine + static_cast<int>(std::bit_width(distance / fine)) - 1;
  const int range = middle + (exponent < 0 ? -steps : steps);
  return value < 0 ? -range : range;
}

/// Ties are broken by the other members, so the order of offers does not matter.
void keep_worst(std::vector<Point>& points, const Point& point, int (*range_of)(double),
                double Point::* measure) {
  const int range = range_of(point.at);
  const auto place =
      std::ranges::lower_bound(points, range, {}, [&](const Point& p) { return range_of(p.at); });
  const auto rank = [&](const Point& p) {
    return std::tuple(p.*measure, p.budget_used, p.ulp, p.units_used, p.at);
  };
  if (place == points.end() || range_of(place->at) != range) {
    points.insert(place, point);
  } else if (rank(point) > rank(*place)) {
    *place = point;
  }
}

}  // namespace

void Profile::count(double ulp) {
  constexpr int bin_of_one = 4;
  int bin = ulp == 0 ? 0 : last_bin;
  if (ulp > 0 && std::isfinite(ulp)) {
    bin = std::clamp(bin_of_one + 1 + std::ilogb(std::nextafter(ulp, 0.0)), 1, last_bin);
  }
  ulp_histogram.resize(std::max<std::size_t>(ulp_histogram.size(), bin + 1));
  ++ulp_histogram[bin];
}

void Profile::offer_length(const Point& point) {
  keep_worst(by_length, point, range_of_length, &Point::units_used);
}

void Profile::offer_input(const Point& point) {
  if (std::isfinite(point.at)) {
    keep_worst(by_input, point, range_of_value, &Point::budget_used);
  }
}

void Profile::merge(const Profile& other) {
  ulp_histogram.resize(std::max(ulp_histogram.size(), other.ulp_histogram.size()));
  for (std::size_t bin = 0; bin < other.ulp_histogram.size(); ++bin) {
    ulp_histogram[bin] += other.ulp_histogram[bin];
  }
  for (const Point& point : other.by_length) {
    offer_length(point);
  }
  for (const Point& point : other.by_input) {
    offer_input(point);
  }
}

ErrorMap ErrorMap::of(std::int64_t elements) {
  const std::int64_t parts = std::min(elements, most_parts);
  return {elements, std::vector<std::int64_t>(parts), std::vector<double>(parts)};
}

// No device holds 2^57 elements, so the product fits.
std::int64_t ErrorMap::part_at(std::int64_t index) const {
  return index * std::ssize(wrong) / elements;
}

void ErrorMap::add(std::int64_t index, std::int64_t wrong_elements, double used) {
  const std::int64_t part = part_at(index);
  wrong[part] += wrong_elements;
  budget_used[part] = std::max(budget_used[part], used);
}

void ErrorMap::merge(const ErrorMap& other) {
  if (elements == 0) {
    *this = other;
    return;
  }
  for (std::size_t part = 0; part < other.wrong.size(); ++part) {
    wrong[part] += other.wrong[part];
    budget_used[part] = std::max(budget_used[part], other.budget_used[part]);
  }
}

}  // namespace ulpfuzz
