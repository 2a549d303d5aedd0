// Batches of matrix products.
#pragma once

#include "oracles/numbers/tile.hpp"

namespace ulpfuzz::traced {

/// The left matrices are [batch][row][term] and the results are [batch][row][column].
struct MatrixShape {
  int batches = 1;
  int rows = 1;
  int columns = 1;
  int terms = 1;
  /// The right matrices are [batch][term][column] if this is set, and else [batch][column][term].
  bool has_columns_last = false;
};

/// From this many columns on, vectors run along a row of the result rather than along the terms.
inline constexpr int least_columns_in_vectors = 8;

/// Adds the products to `results`. Only doubles can have their columns last.
template <class Real>
void add_products(const MatrixShape& shape, const Tile<Real>& left, const Tile<Real>& right,
                  Tile<Real>& results);

}  // namespace ulpfuzz::traced
