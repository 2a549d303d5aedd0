#include <algorithm>

#include "harness/worker/devices/cuda/products.hpp"

namespace ulpfuzz {
namespace {

/// A block takes a square tile of the output, and each of its `side` x `side` threads `each` x
/// `each` elements.
constexpr int side = 16;
constexpr int each = 4;
constexpr int tile = side * each;
constexpr int tile_threads = side * side;

__device__ double value_at(const View& view, std::int64_t index) {
  const std::int64_t slot = view.origin + (view.dense ? index : view.offsets(index));
  const int width = bytes_of(view.dtype);
  if (width == 4) {
    return reinterpret_cast<const float*>(view.memory)[slot];
  }
  if (view.dtype == Dtype::bf16) {
    return __uint_as_float(reinterpret_cast<const std::uint16_t*>(view.memory)[slot] << 16);
  }
  return narrow::decode(format_of(view.dtype),
                        width == 2 ? reinterpret_cast<const std::uint16_t*>(view.memory)[slot]
                                   : reinterpret_cast<const std::uint8_t*>(view.memory)[slot]);
}

/// An index in the first input, and for a convolution a position in its plane. Those of a row and
/// of a term add up.
struct Tap {
  std::int64_t index = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
};

__device__ Tap tap_of_row(const ProductTask& task, std::int64_t batch, std::int64_t row) {
  if (!task.is_convolution) {
    return {(task.batch_of_a(batch) * task.rows + row) * task.terms};
  }
  const auto& down = task.down;
  const auto& across = task.across;
  const std::int64_t image = row / (down.places * across.places);
  const std::int64_t channels = task.terms / (down.kernel * across.kernel);
  return {(image * task.batches + batch) * channels * down.extent * across.extent,
          row / across.places % down.places * down.stride - down.padding,
          row % across.places * across.stride - across.padding};
}

__device__ Tap tap_of_term(const ProductTask& task, std::int64_t term) {
  if (!task.is_convolution) {
    return {term};
  }
  const std::int64_t line = quotient(term, task.across.kernel);
  const std::int64_t channel = quotient(line, task.down.kernel);
  return {channel * task.down.extent * task.across.extent,
          (line - channel * task.down.kernel) * task.down.dilation,
          (term - line * task.across.kernel) * task.across.dilation};
}

__device__ double first_factor(const ProductTask& task, const Tap& row, const Tap& term) {
  const std::int64_t y = row.y + term.y;
  const std::int64_t x = row.x + term.x;
  const bool is_inside = y >= 0 && y < task.down.extent && x >= 0 && x < task.across.extent;
  return is_inside ? value_at(task.a, row.index + term.index + y * task.across.extent + x) : 0;
}

__device__ std::int64_t index_of_result(const ProductTask& task, std::int64_t batch,
                                        std::int64_t row, std::int64_t column) {
  if (!task.is_convolution) {
    return (batch * task.rows + row) * task.columns + column;
  }
  const std::int64_t places = task.down.places * task.across.places;
  const std::int64_t image = quotient(row, places);
  return ((image * task.batches + batch) * task.columns + column - image) * places + row;
}

/// Not whole, or of more than 8 significant bits. A sum with such a factor is no exact case.
__device__ bool is_rough(double factor) {
  return floor(factor) != factor || (bits_of(factor) << 19) != 0;
}

struct Sum {
  double exact = 0;
  double mass = 0;  ///< At most the host's scale.
  float live = 0;
};

/// What one thread has found.
class Examiner {
 public:
  __device__ explicit Examiner(const ProductTask& task)
      : task_(task), format_(format_of(task.out.dtype)) {}

  __device__ void examine(std::int64_t index, const Sum& sum, bool has_rough_factor) {
    const double got = value_at(task_.out, index);
    const double size = fabs(sum.exact);
    const bool is_bounded = sum.mass <= task_.most_mass;
    if ((isnan(sum.exact) && isnan(got)) || (isinf(sum.exact) && got == sum.exact)) {
      return;
    }
    const Budget& budget = task_.budget;
    const double scale = has_rough_factor || sum.mass > 0x1p24 ? sum.mass : 0;
    const double noise = (units(sum.live) * roundoff + task_.step_error) * scale;
    const bool overflows = isinf(got) && got * sum.exact > 0;
    if (is_bounded && overflows && size >= task_.beyond) {
      return;
    }
    if (!is_bounded || size > format_.largest || (overflows && 2 * (size + noise) > task_.beyond) ||
        (budget.signed_zeros && size == 0) ||
        (budget.flush_subnormals && got == 0 && size < format_.smallest_normal() && size > 0)) {
      ++doubts_;
      offer(5, 1, index);
      return;
    }
    const double error = isfinite(got) ? fabs(got - sum.exact) : INFINITY;
    const double base = fmax(size, format_.smallest_normal());
    // At a power of two, the spacing below is the one that is sure.
    const double ulp = spacing(scale == 0 ? fmin(size, fabs(got)) : size * (1 - 0x1p-40));
    double allowed = fmin(budget.ulps * ulp + noise, budget.max_ulp * ulp);
    allowed = fmin(fmin(allowed, budget.max_rel * base), budget.max_abs);
    const double own_error = 0x1p-52 * sum.live * scale;
    suspects_ += error > 0 && error + own_error > allowed ? 1 : 0;
    weak_ += noise > base ? 1 : 0;
    offer(0, error / allowed, index);
    offer(1, error / ulp, index);
    offer(2, error / base, index);
    offer(3, error, index);
    offer(4, (error - ulp / 2) / (roundoff * (scale == 0 ? base : scale)), index);
  }

  __device__ void publish(ProductFindings& findings) const {
    add(findings.suspects, suspects_);
    add(findings.doubts, doubts_);
    add(findings.weak, weak_);
    for (int kind = 0; kind < ProductFindings::kinds; ++kind) {
      if (largest_[kind] > __ldcg(&findings.largest[kind])) {
        atomicMax(&findings.largest[kind], largest_[kind]);
      }
    }
  }

 private:
  static constexpr double roundoff = 0x1p-24;

  __device__ static void add(unsigned long long& total, unsigned long long part) {
    if (part > 0) {
      atomicAdd(&total, part);
    }
  }

  [[nodiscard]] __device__ double units(float terms) const {
    const Growth growth = task_.budget.growth;
    // The functions in f32 may round up, by far less than this takes off.
    const float grown = growth == Growth::log    ? log2f(fmaxf(terms, 1)) * 0.9999F
                        : growth == Growth::sqrt ? sqrtf(terms) * 0.9999F
                                                 : 2 * terms;
    return fmin(task_.budget.slack + (growth == Growth::none ? 0 : grown), task_.most_units);
  }

  [[nodiscard]] __device__ double spacing(double size) const {
    return fmax(binade_of(size), format_.smallest_normal()) * format_.epsilon();
  }

  __device__ void offer(int kind, double error, std::int64_t index) {
    if (error > 0) {
      constexpr int index_bits = ProductFindings::index_bits;
      const unsigned long long key = (bits_of(error) << 1 >> index_bits << index_bits) | index;
      largest_[kind] = max(largest_[kind], key);
    }
  }

  const ProductTask& task_;
  FloatFormat format_;
  unsigned long long suspects_ = 0;
  unsigned long long doubts_ = 0;
  unsigned long long weak_ = 0;
  unsigned long long largest_[ProductFindings::kinds] = {};
};

/// `side` terms of each row and each column of a tile.
struct Factors {
  double of_rows[side][tile + 1];
  double of_columns[side][tile];
  Tap row_taps[tile];
  bool has_rough_row[tile];
  bool has_rough_column[tile];
};

struct TilePlace {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;
};

__device__ void load_factors(const ProductTask& task, const TilePlace& place, std::int64_t first,
                             std::int64_t start_of_b, Factors& factors) {
  const int own_term = threadIdx.x % side;
  const Tap term = tap_of_term(task, first + own_term);
#pragma unroll
  for (int i = 0; i < each; ++i) {
    const int row = threadIdx.x / side + i * side;
    const bool exists = first + own_term < task.terms && place.row + row < task.rows;
    const double factor = exists ? first_factor(task, factors.row_taps[row], term) : 0;
    factors.of_rows[own_term][row] = factor;
    if (is_rough(factor)) {
      factors.has_rough_row[row] = true;
    }
  }
  const int column = threadIdx.x % tile;
  const std::int64_t step = task.is_convolution ? 1 : task.columns;
#pragma unroll
  for (int i = 0; i < each; ++i) {
    const int k = threadIdx.x / tile + i * (side / each);
    const bool exists = first + k < task.terms && place.column + column < task.columns;
    const double factor = exists ? value_at(task.b, start_of_b + (first + k) * step) : 0;
    factors.of_columns[k][column] = factor;
    if (is_rough(factor)) {
      factors.has_rough_column[column] = true;
    }
  }
}

__device__ void add_terms(const Factors& factors, Sum (&sums)[each][each]) {
#pragma unroll 2
  for (int k = 0; k < side; ++k) {
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const double a = factors.of_rows[k][threadIdx.x / side + i * side];
#pragma unroll
      for (int j = 0; j < each; ++j) {
        const double b = factors.of_columns[k][threadIdx.x % side + j * side];
        // Every number of 32 bits or fewer that is not 0 has a bit set in this half of its f64.
        const auto counts = [](double x) { return __double2hiint(x) << 1 != 0 ? 1.0F : 0.0F; };
        sums[i][j].exact = fma(a, b, sums[i][j].exact);
        sums[i][j].mass = fma(fabs(a), fabs(b), sums[i][j].mass);
        sums[i][j].live = fmaf(counts(a), counts(b), sums[i][j].live);
      }
    }
  }
}

__global__ void __launch_bounds__(tile_threads, 2)
    screen_tiles(const __grid_constant__ ProductTask task, ProductFindings* findings) {
  __shared__ Factors factors;
  const std::int64_t down = divide_up(task.rows, tile);
  const std::int64_t across = divide_up(task.columns, tile);
  for (std::int64_t number = blockIdx.x; number < task.batches * down * across;
       number += gridDim.x) {
    const TilePlace place{number / across / down, number / across % down * tile,
                          number % across * tile};
    __syncthreads();
    if (threadIdx.x < tile) {
      factors.row_taps[threadIdx.x] = tap_of_row(task, place.batch, place.row + threadIdx.x);
      factors.has_rough_row[threadIdx.x] = factors.has_rough_column[threadIdx.x] = false;
    }
    const std::int64_t own_column = place.column + threadIdx.x % tile;
    const std::int64_t start_of_b =
        task.is_convolution ? (place.batch * task.columns + own_column) * task.terms
                            : task.batch_of_b(place.batch) * task.terms * task.columns + own_column;
    Sum sums[each][each];
    for (std::int64_t first = 0; first < task.terms; first += side) {
      __syncthreads();
      load_factors(task, place, first, start_of_b, factors);
      __syncthreads();
      add_terms(factors, sums);
    }
    // A copy that a loop can index, so that the sums stay in registers.
    Sum results[each * each];
#pragma unroll
    for (int i = 0; i < each * each; ++i) {
      results[i] = sums[i / each][i % each];
    }
    Examiner examiner(task);
#pragma unroll 1
    for (int i = 0; i < each * each; ++i) {
      const int row = threadIdx.x / side + i / each * side;
      const int column = threadIdx.x % side + i % each * side;
      if (place.row + row < task.rows && place.column + column < task.columns) {
        const std::int64_t index =
            index_of_result(task, place.batch, place.row + row, place.column + column);
        examiner.examine(index, results[i],
                         factors.has_rough_row[row] || factors.has_rough_column[column]);
        for (int k = 0; k < ProductFindings::most_audited; ++k) {
          if (findings->audit_at[k] == index) {
            findings->audited[k] = results[i].exact;
          }
        }
      }
    }
    examiner.publish(*findings);
  }
}

std::int64_t tiles_of(const ProductTask& task) {
  return task.batches * divide_up(task.rows, tile) * divide_up(task.columns, tile);
}

}  // namespace

double work_of_screen(const ProductTask& task, int multiprocessors) {
  constexpr double terms_to_examine = 64;  // What examining an element costs, in terms.
  return 2.0 * tile * tile * static_cast<double>(divide_up(tiles_of(task), multiprocessors)) *
         (static_cast<double>(divide_up(task.terms, side) * side) + terms_to_examine);
}

void enqueue_screen(const ProductTask& task, ProductFindings* findings, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(tiles_of(task), 1 << 20));
  screen_tiles<<<blocks, tile_threads, 0, stream>>>(task, findings);
}

}  // namespace ulpfuzz
