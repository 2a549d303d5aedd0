// The vector loops that clear nearly every element, so that few need the full rule. They may
// retain too many elements, never too few.
#pragma once

#include <cstdint>
#include <vector>

#include "oracles/formula.hpp"
#include "oracles/judge/rule.hpp"

namespace ulpfuzz {

struct Sifted {
  std::int64_t retained = 0;
  std::int64_t weak = 0;
  double largest_exact = 0;
};

/// Works in double whatever the screen's type, and refers to the tiles that it is made from.
class Sieve {
 public:
  Sieve(const Rule& rule, const Tile<double>& got, const Expected<double>& expected);
  Sieve(const Rule& rule, const Tile<double>& got, const Expected<long double>& expected);

  /// Sets `retained[i]` for element `first + i`, unless it is right and beats none of the records.
  Sifted sift(int first, int count, const Errors& records, std::int64_t* retained) const;

  struct Arrays {
    const double* got;
    const double* exact;
    const double* residue;  ///< What `exact` lacks, or NaN to have the element retained.
    const double* scale;
    const double* carried;
    const double* units;
    const double* narrow_scale;
  };

 private:
  void point_at(const Tile<double>& got, const Expected<double>& expected);

  /// The tile's data or, if it is empty, an array of `value`.
  const double* or_filled(const Tile<double>& tile, int size, double value);

  const Rule& rule_;
  Expected<double> rounded_;
  Tile<double> residue_;
  Tile<double> units_;
  std::vector<Tile<double>> defaults_;
  Arrays arrays_{};
  double zero_scale_ = 0;  ///< What a scale of 0 stands for: 0, or the floor.
  bool plain_ = false;
};

}  // namespace ulpfuzz
