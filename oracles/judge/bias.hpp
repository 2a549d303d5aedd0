// Tests the mean of an output that is random: one that is rounded stochastically, or a mask or
// noise that the kernel drew.
//
// Each element adds a term to a few sums. For a sound kernel the terms are independent, lie from -1
// to 1 and have a mean of 0, so Bernstein's inequality bounds each sum.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "oracles/judge/rule.hpp"

namespace ulpfuzz {

class Bias {
 public:
  /// `noise` is how far the value that the kernel rounded may lie from `exact`.
  void add_rounding(const Rule& rule, double got, double exact, double noise);
  /// Compares what the kernel drew with as many draws from the right distribution.
  void add_draws(std::span<const double> got, std::span<const double> right);
  void merge(const Bias& other);

  struct Excess {
    std::string_view fault;  ///< It follows the output's name.
    double times = 0;        ///< What chance explains.
  };

  /// The sum that is furthest beyond its bound, if any is.
  [[nodiscard]] std::optional<Excess> excess() const;

 private:
  struct Sum {
    double total = 0;
    double variance = 0;
    double slack = 0;  ///< The most that the mean of a sound kernel's total is.
  };

  enum Contrast { upwards, outwards, to_nearest, larger, further_apart, contrasts };

  void add(Contrast contrast, double term, double variance, double slack);

  std::array<Sum, contrasts> sums_;
};

}  // namespace ulpfuzz
