// The vector loops that clear nearly every element, so that few need the full rule. They may
// retain too many elements, never too few.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "oracles/formula.hpp"
#include "oracles/judge/rule.hpp"

namespace ulpfuzz {

struct Sifted {
  std::int64_t retained = 0;
  std::int64_t weak = 0;
  double largest_exact = 0;
  std::int64_t special = 0;  ///< Cleared for being rightly NaN or infinite.
};

/// Works in double whatever the screen's type, and refers to the tiles that it is made from.
class Sieve {
 public:
  Sieve(const Rule& rule, const Tile<double>& got, const Expected<double>& expected);
  Sieve(const Rule& rule, const Tile<double>& got, const Expected<long double>& expected);

  /// What `sift` would give, if it can tell at less cost that all are finite and none is retained.
  [[nodiscard]] std::optional<Sifted> skim(int first, int count, const Errors& records) const;

  /// Sets `retained[i]` for element `first + i`, unless it is right and beats none of the records.
  Sifted sift(int first, int count, const Errors& records, std::int64_t* retained);

  /// Call it after `sift`. It lets go of retained elements that are surely wrong but beat none of
  /// the records, and gives their number. NaN for a finite value is among them only if `with_nan`.
  std::int64_t count_wrong(int first, int count, const Errors& records, bool with_nan,
                           std::int64_t* retained) const;

  struct Arrays {
    const double* got;
    const double* exact;
    const double* residue;  ///< What `exact` lacks, or NaN to have the element retained.
    const double* scale;
    const double* carried;
    const double* units;
    const double* narrow_scale;
  };

  struct Bounds {
    double least;
    double most;
  };

 private:
  void point_at(const Tile<double>& got);
  void point_at_the_rest();
  [[nodiscard]] Arrays from(int first) const;

  /// The tile's data or, if it is empty, an array of `value`.
  const double* or_filled(const Tile<double>& tile, double value);

  const Rule& rule_;
  Expected<double> rounded_;
  const Expected<double>& expected_;
  Tile<double> residue_;
  Tile<double> units_;
  std::vector<Tile<double>> defaults_;
  Arrays arrays_{};
  Bounds unit_bounds_{};
  double zero_scale_ = 0;  ///< What a scale of 0 stands for: 0, or the floor.
  bool plain_ = false;
};

}  // namespace ulpfuzz
