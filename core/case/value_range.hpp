// Bounds on the values of an input.
#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

namespace ulpfuzz {

/// The default admits any value.
struct ValueRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  bool has_nan = true;
  double least_size = 0;  ///< The least magnitude of a value that is not 0.

  bool operator==(const ValueRange&) const = default;

  [[nodiscard]] bool contains(const ValueRange& other) const {
    return least <= other.least && other.most <= most && (has_nan || !other.has_nan) &&
           least_size <= other.least_size;
  }

  void widen_to(const ValueRange& other) {
    *this = {std::min(least, other.least), std::max(most, other.most), has_nan || other.has_nan,
             std::min(least_size, other.least_size)};
  }

  void narrow_to(const ValueRange& other) {
    *this = {std::max(least, other.least), std::min(most, other.most), has_nan && other.has_nan,
             std::max(least_size, other.least_size)};
  }
};

/// Reads `finite`, `ordinary`, `positive`, or `LEAST..MOST`. Throws UsageError.
ValueRange parse_value_range(std::string_view text);

}  // namespace ulpfuzz
