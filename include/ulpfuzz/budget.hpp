// How much error a target is allowed. docs/numerics.md gives the rule.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace ulpfuzz {

/// How the allowance grows with the number of terms, n: 0, log2 n, sqrt n or 2n.
enum class Growth : std::int32_t { none, log, sqrt, linear };

constexpr std::array<std::string_view, 4> names_of(Growth /*tag*/) {
  return {"none", "log", "sqrt", "linear"};
}

/// The format that `Budget::steps` intermediate values are rounded to.
enum class Narrow : std::int32_t { output, tf32, f16, bf16, f8e4m3, f8e5m2 };

constexpr std::array<std::string_view, 6> names_of(Narrow /*tag*/) {
  return {"output", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2"};
}

struct Budget {
  double ulps = 0.5;  ///< For rounding the output.
  double slack = 16;  ///< Roundings in the compute type, whatever the number of terms.
  Growth growth = Growth::linear;
  double steps = -1;  ///< -1 stands for the op's default: 1 for attention, and otherwise 0.
  Narrow narrow = Narrow::output;
  double max_ulp = std::numeric_limits<double>::infinity();
  double max_rel = std::numeric_limits<double>::infinity();
  double max_abs = std::numeric_limits<double>::infinity();
  bool flush_subnormals = false;
  bool full_range = false;  ///< Judge the elements that would be excused.
  bool signed_zeros = false;
  bool deterministic = false;
  bool first_of_ties = false;  ///< An index must name the first of equal maxima.
  bool stochastic = false;     ///< An output may round to either neighbour, if its mean is right.
};

}  // namespace ulpfuzz
