// What experiments have shown of a failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/case/case.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

struct Failure {
  Case test;
  Verdict verdict;
};

struct Diagnosis {
  Cause cause = Cause::unknown;
  std::string sentence;      ///< The evidence. It may also stand beside an unknown cause.
  std::string passing_case;  ///< The neighbour that passes.
  std::optional<int> bits;
  std::optional<double> growth;
  /// A fault of size shows from this many elements or this span on; a tail is of this tile; and a
  /// reduced precision keeps this many bits.
  std::int64_t size = 0;
  std::optional<Failure> exhibit;  ///< For a fault of rounding, a case that shows it plainly.
};

}  // namespace ulpfuzz
