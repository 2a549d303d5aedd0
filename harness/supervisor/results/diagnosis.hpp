// What experiments have shown of a failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/case/case.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

/// An error of this share of a typical result leaves it about one decimal digit.
inline constexpr double harmful_share = 0x1p-4;

struct Failure {
  Case test;
  Verdict verdict;
};

struct Diagnosis {
  Cause cause = Cause::unknown;
  std::string sentence = {};      ///< The evidence. It may also stand beside an unknown cause.
  std::string passing_case = {};  ///< The neighbour that passes.
  std::optional<int> bits = {};
  std::optional<double> growth = {};
  /// What the cause's intervention needs to know: the span from which a fault of size shows, the
  /// tile of a tail, the terms of the line on which `rounding` was measured, or the ratio of mean
  /// to spread at which a `cancellation` shows.
  std::int64_t size = 0;
  Rounding rounding = {};
  bool rounds_at_one = false;  ///< Small results have the absolute error of a result near 1.
};

}  // namespace ulpfuzz
