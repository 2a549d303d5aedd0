// How a case describes the values of an operand. docs/cases.md defines each pattern.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace ulpfuzz {

enum class Pattern : std::int32_t {
  uniform,     ///< (low, high)
  normal,      ///< (mean, deviation)
  constant,    ///< (value)
  integers,    ///< (low, high), both included
  wide,        ///< (lowest exponent, highest exponent, sign or 0 for both)
  bits,        ///< any bit pattern
  choice,      ///< (values...), drawn at random
  sparse,      ///< (every, low, high, background)
  cancelling,  ///< (height, block): whole numbers whose running sum stays within the height
  indices,     ///< any valid index or length
  list,        ///< [values...], repeated as needed
  nudged,      ///< (values...): one of them, and -2 to 2 more; for i64 past what a double holds
  distinct,    ///< valid indices, none twice
  offsets,     ///< (grain): from 0 up to the bound, through random multiples of the grain
};

constexpr std::array<std::string_view, 14> names_of(Pattern /*tag*/) {
  return {"uniform", "normal",     "constant", "integers", "wide",   "bits",     "choice",
          "sparse",  "cancelling", "indices",  "list",     "nudged", "distinct", "offsets"};
}

/// Sets the positions from `first` to `last`, both included. Negative ones count from the end.
struct Patch {
  std::int64_t first = 0;
  std::int64_t last = 0;
  double value = 0;
};

inline constexpr int max_patches = 16;
inline constexpr int max_list_size = 1 << 16;

struct Values {
  Pattern pattern = Pattern::normal;
  std::vector<double> arguments = {0, 1};
  std::vector<Patch> along = {};  ///< Positions along the op's axis, in every line.
  std::vector<Patch> at = {};     ///< Row-major indices. These win over `along`.
};

}  // namespace ulpfuzz
