// How errors are spread, for plots and for fitting budgets. No verdict rests on these figures: they
// are the screen's, of a sample of each case's elements and of its worst ones.
#pragma once

#include <cstdint>
#include <vector>

namespace ulpfuzz {

/// One element's errors, and where it lies on a plot's axis.
struct Point {
  double at = 0;
  double ulp = 0;
  double units_used = 0;
  double budget_used = 0;
};

struct Profile {
  static constexpr int last_bin = 25;

  /// Of the sample alone. Bin 0 counts exact elements, bin i those of up to 2^(i-4) ULP, and the
  /// last bin all others. Trailing zeros are left out.
  std::vector<std::int64_t> ulp_histogram;
  /// For each power of two, the element that used the most units. The length is the number of its
  /// terms, or the output's size for an op that combines none.
  std::vector<Point> by_length;
  /// For each range of values, the element that used the most of its budget. The value is that of
  /// the first input at the same place, or the exact result if they differ in shape.
  std::vector<Point> by_input;

  void count(double ulp);
  void offer_length(const Point& point);
  void offer_input(const Point& point);
  void merge(const Profile& other);
};

/// Where in one case's first output the errors lie: its row-major indices, in equal parts.
struct ErrorMap {
  static constexpr std::int64_t most_parts = 64;

  std::int64_t elements = 0;
  std::vector<std::int64_t> wrong;  ///< Every wrong element is counted.
  std::vector<double> budget_used;  ///< The most, among sampled and wrong elements.

  static ErrorMap of(std::int64_t elements);
  [[nodiscard]] std::int64_t part_at(std::int64_t index) const;
  void add(std::int64_t index, std::int64_t wrong_elements, double used);
  void merge(const ErrorMap& other);
};

}  // namespace ulpfuzz
