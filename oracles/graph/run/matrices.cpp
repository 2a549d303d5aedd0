#include "oracles/graph/run/matrices.hpp"

#include <array>

#include "oracles/numbers/real.hpp"

namespace ulpfuzz::traced {
namespace {

/// A panel of this many results stays in registers.
constexpr std::ptrdiff_t panel_rows = 4;
constexpr std::ptrdiff_t panel_columns = 8;

template <std::ptrdiff_t rows>
void add_panel(const MatrixShape& shape, const double* left, const double* right, double* results) {
  std::array<std::array<double, panel_columns>, rows> sums = {};
  for (std::ptrdiff_t term = 0; term < shape.terms; ++term) {
    for (std::ptrdiff_t row = 0; row < rows; ++row) {
      const double factor = left[row * shape.terms + term];
#pragma omp simd
      for (std::ptrdiff_t column = 0; column < panel_columns; ++column) {
        sums[row][column] += factor * right[term * shape.columns + column];
      }
    }
  }
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    for (std::ptrdiff_t column = 0; column < panel_columns; ++column) {
      results[row * shape.columns + column] += sums[row][column];
    }
  }
}

ULPFUZZ_VECTOR_CLONES void add_by_panels(const MatrixShape shape, const double* left,
                                         const double* right, double* results) {
  std::ptrdiff_t column = 0;
  for (; column + panel_columns <= shape.columns; column += panel_columns) {
    std::ptrdiff_t row = 0;
    for (; row + panel_rows <= shape.rows; row += panel_rows) {
      add_panel<panel_rows>(shape, left + row * shape.terms, right + column,
                            results + row * shape.columns + column);
    }
    for (; row < shape.rows; ++row) {
      add_panel<1>(shape, left + row * shape.terms, right + column,
                   results + row * shape.columns + column);
    }
  }
  for (; column < shape.columns; ++column) {
    for (std::ptrdiff_t term = 0; term < shape.terms; ++term) {
      for (std::ptrdiff_t row = 0; row < shape.rows; ++row) {
        results[row * shape.columns + column] +=
            left[row * shape.terms + term] * right[term * shape.columns + column];
      }
    }
  }
}

ULPFUZZ_VECTOR_CLONES double dot_product(const double* a, const double* b, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) {
    sum += a[i] * b[i];
  }
  return sum;
}

/// A block may have a million terms, whose roundings would add up to too much for f64 outputs.
template <class Real>
Real dot_product(const Real* a, const Real* b, int count) {
  constexpr int longest_chain = 256;
  if (count > longest_chain) {
    const int half = count / 2;
    return dot_product(a, b, half) + dot_product(a + half, b + half, count - half);
  }
  Real sum = 0;
  for (int i = 0; i < count; ++i) {
    sum += a[i] * b[i];
  }
  return sum;
}

}  // namespace

template <class Real>
void add_products(const MatrixShape& shape, const Tile<Real>& left, const Tile<Real>& right,
                  Tile<Real>& results) {
  for (std::ptrdiff_t batch = 0; batch < shape.batches; ++batch) {
    const Real* const a = &left[batch * shape.rows * shape.terms];
    const Real* const b = &right[batch * shape.columns * shape.terms];
    Real* result = &results[batch * shape.rows * shape.columns];
    if constexpr (std::is_same_v<Real, double>) {
      if (shape.has_columns_last) {
        add_by_panels(shape, a, b, result);
        continue;
      }
    }
    for (std::ptrdiff_t row = 0; row < shape.rows; ++row) {
      for (std::ptrdiff_t column = 0; column < shape.columns; ++column) {
        *result++ += dot_product(a + row * shape.terms, b + column * shape.terms, shape.terms);
      }
    }
  }
}

template void add_products(const MatrixShape&, const Tile<double>&, const Tile<double>&,
                           Tile<double>&);
template void add_products(const MatrixShape&, const Tile<Extended>&, const Tile<Extended>&,
                           Tile<Extended>&);
template void add_products(const MatrixShape&, const Tile<Multi>&, const Tile<Multi>&,
                           Tile<Multi>&);

}  // namespace ulpfuzz::traced
