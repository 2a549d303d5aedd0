// A plain product of matrices: in shared-memory tiles where it fills them, and else as a fold.
#pragma once

#include "kernels/lines/folds.cuh"

namespace ulpfuzz::kernels {

inline constexpr int product_side = 64;
inline constexpr int product_depth = 16;

/// The product of two f32 values is exact in f64.
struct WideArithmetic {
  __device__ double operator()(double sum, double a, double b) const { return sum + a * b; }
};

struct Matrix {
  Floats elements;
  std::int64_t down;
  std::int64_t across;

  explicit Matrix(const Tensor& tensor)
      : elements(tensor), down(tensor.stride(-2)), across(tensor.stride(-1)) {}
};

/// Offsets are of out, a and b. As a fold, its lines are the elements of out.
template <class Arithmetic>
struct MatrixProduct : WideSums<LineKind::reduction> {
  Matrix a;
  Matrix b;
  Matrix out;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Arithmetic multiply_add;
  bool tiled = false;
  OffsetMap<3> map;  ///< Over the matrices if it is tiled, and else over the elements.

  explicit MatrixProduct(const Call& call, Arithmetic arithmetic = {})
      : a(call.input(0)),
        b(call.input(1)),
        out(call.output()),
        rows(call.output().extent(-2)),
        columns(call.output().extent(-1)),
        depth(call.input().extent(-1)),
        multiply_add(arithmetic) {
    const Tensor result = call.output();
    const int rank = result.rank();
    std::vector<StridedAxis<3>> axes;
    for (int axis = 0; axis < rank - 2; ++axis) {
      axes.push_back({result.extent(axis),
                      {result.stride(axis), broadcast_stride(call.input(0), axis, rank),
                       broadcast_stride(call.input(1), axis, rank)}});
    }
    // Tiles do not split the depth, so a deep product of few elements would leave the GPU idle.
    tiled = std::min(rows, columns) >= product_side / 4 && depth <= result.size();
    if (!tiled) {
      axes.push_back({rows, {out.down, a.down, 0}});
      axes.push_back({columns, {out.across, 0, b.across}});
    }
    map = in_memory_order(axes);
  }

  [[nodiscard]] __device__ Offsets<3> line(std::int64_t number) const {
    return offsets_in(map, number);
  }

  __device__ void absorb(State& state, const Offsets<3>& line, std::int64_t k) const {
    state.sums[0] = multiply_add(state.sums[0], a.elements[line.at[1] + k * a.across],
                                 b.elements[line.at[2] + k * b.down]);
  }

  __device__ void finish(const State& state, const Offsets<3>& line) const {
    out.elements.store(line.at[0], state.sums[0]);
  }
};

/// A block takes a tile of out, and each of its 16 by 16 threads 4 by 4 elements of that.
template <class Arithmetic>
__global__ void multiply_tiles(const __grid_constant__ MatrixProduct<Arithmetic> product,
                               std::int64_t tiles_down, std::int64_t tiles_across) {
  constexpr int own = product_side / product_depth;
  static_assert(product_depth * product_depth == block_threads);
  __shared__ double of_a[product_depth][product_side + 1];
  __shared__ double of_b[product_depth][product_side];
  const Matrix& a = product.a;
  const Matrix& b = product.b;
  const Matrix& out = product.out;
  const int x = static_cast<int>(threadIdx.x) % product_depth;
  const int y = static_cast<int>(threadIdx.x) / product_depth;

  const std::int64_t tiles = product.map.size * tiles_down * tiles_across;
  for (std::int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Offsets<3> start = product.line(tile / tiles_across / tiles_down);
    const std::int64_t top = tile / tiles_across % tiles_down * product_side + y;
    const std::int64_t left = tile % tiles_across * product_side + x;
    double sums[own][own] = {};
    for (std::int64_t first = 0; first < product.depth; first += product_depth) {
      ULPFUZZ_ROLLED
      for (int i = 0; i < product_side; i += product_depth) {
        of_a[x][y + i] = top + i < product.rows && first + x < product.depth
                             ? a.elements[start.at[1] + (top + i) * a.down + (first + x) * a.across]
                             : 0;
        of_b[y][x + i] =
            left + i < product.columns && first + y < product.depth
                ? b.elements[start.at[2] + (first + y) * b.down + (left + i) * b.across]
                : 0;
      }
      __syncthreads();
      ULPFUZZ_ROLLED
      for (int k = 0; k < product_depth; ++k) {
        ULPFUZZ_UNROLLED
        for (int i = 0; i < own * own; ++i) {
          double& sum = sums[i / own][i % own];
          sum = product.multiply_add(sum, of_a[k][y + i / own * product_depth],
                                     of_b[k][x + i % own * product_depth]);
        }
      }
      __syncthreads();
    }
    ULPFUZZ_UNROLLED
    for (int i = 0; i < own * own; ++i) {
      const std::int64_t row = top + i / own * product_depth;
      const std::int64_t column = left + i % own * product_depth;
      if (row < product.rows && column < product.columns) {
        out.elements.store(start.at[0] + row * out.down + column * out.across,
                           sums[i / own][i % own]);
      }
    }
  }
}

template <class Arithmetic>
void run_product(const Call& call, const MatrixProduct<Arithmetic>& product) {
  if (!product.tiled) {
    const bool adjacent = std::abs(product.a.across) <= 1 && product.columns < wave_width / 4;
    run_fold(call, product, plan_fold(product.map.size, product.depth, adjacent));
  } else if (product.map.size > 0) {
    const std::int64_t down = (product.rows + product_side - 1) / product_side;
    const std::int64_t across = (product.columns + product_side - 1) / product_side;
    launch(call, grid_for(product.map.size * down * across * block_threads),
           multiply_tiles<Arithmetic>, product, down, across);
  }
}

}  // namespace ulpfuzz::kernels
