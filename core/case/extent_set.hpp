// The extents that a target takes for one dimension.
#pragma once

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Every `step`-th number from `least` to `most`.
struct ExtentRange {
  std::int64_t least = 1;
  std::int64_t most = 1;
  std::int64_t step = 1;
};

struct ExtentSet {
  std::string name;
  std::string text;  ///< As the target declared it: `n=8..8192:8`.
  std::vector<ExtentRange> ranges;
  /// Its number among the op's named dimensions. An op without any has only `n`, which is -1: the
  /// length of its axis, or else its last extent.
  std::int32_t dimension = -1;

  /// The largest extent that is not above `limit`; the least of all if there is none.
  [[nodiscard]] std::int64_t at_most(std::int64_t limit) const;

  /// Its index in `extents_of`, or -1 in a case without axes.
  [[nodiscard]] int place_in(const Case& test, const Signature& signature) const;
};

/// The same for `n`.
int place_of_line(const Case& test, const Signature& signature);

/// Reads `NAME=` and then numbers or ranges with commas between them. Throws UsageError.
ExtentSet parse_extent_set(std::string_view word, const Signature& signature);

}  // namespace ulpfuzz
