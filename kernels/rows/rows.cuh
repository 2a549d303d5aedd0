// Kernels that make a few passes over each contiguous row. An op is written against `Row`.
#pragma once

#include <limits>

#include "kernels/lines/monoids.cuh"
#include "kernels/rows/team.cuh"

namespace ulpfuzz::kernels {

template <class T>
struct Rows {
  const T* x;
  std::int64_t count;
  std::int64_t width;
};

/// 64 bytes a thread keep an H100's memory busy, and still leave registers for the largest team.
inline constexpr int tile_packs = 4;

template <class T>
inline constexpr int tile_width = tile_packs * pack_width<T>;

/// One thread's part in a row, a tile at a time. A row of one tile a thread is `held` in registers,
/// and a longer one is read again for each pass. Places count from the boundary of a pack before
/// the row, so that only its two ends go by elements, whatever its width and address.
template <class T, bool held>
class Row {
 public:
  using C = Compute<T>;
  static constexpr bool is_held = held;

  /// A team past the last row gets an empty one, since it still has to meet the others.
  __device__ explicit Row(const Rows<T>& rows)
      : number_(team_number()),
        exists_(number_ < rows.count),
        offset_(number_ * rows.width),
        x_(rows.x + offset_),
        lead_(lead_of(x_)),
        end_(exists_ ? lead_ + rows.width : 0) {}

  /// Whether this is the one thread that writes what the row has one of.
  [[nodiscard]] __device__ bool leads() const { return threadIdx.x == 0 && exists_; }
  [[nodiscard]] __device__ std::int64_t number() const { return number_; }
  __device__ C operator[](std::int64_t column) const { return static_cast<C>(x_[column]); }

  /// Comes before any pass. Places outside the row read as `filler`, which `T` must hold.
  __device__ void open(C filler) {
    filler_ = filler;
    if constexpr (held) {
      load(0);
    }
  }

  /// From here on, places outside the row read as this.
  __device__ void refill(C filler) {
    filler_ = filler;
    if constexpr (held) {
      pad(0);
    }
  }

  template <class Function>
  __device__ void replace(const Function& function) {
    static_assert(held);
    ULPFUZZ_UNROLLED
    for (int pack = 0; pack < tile_packs; ++pack) {
      if (!is_spare(pack)) {
        ULPFUZZ_UNROLLED
        for (int k = pack * width; k < (pack + 1) * width; ++k) {
          values_[k] = function(values_[k]);
        }
      }
    }
  }

  /// Calls `visit` with the first place of each of the team's tiles, once that is loaded.
  template <class Visit>
  __device__ void for_each_tile(const Visit& visit) {
    if constexpr (held) {
      visit(0);
    } else {
      for (std::int64_t start = 0; start < end_; start += tile * blockDim.x) {
        load(start);
        pad(start);
        visit(start);
      }
    }
  }

  /// Maxima pass over NaN.
  [[nodiscard]] __device__ C tile_max() const {
    return tree<tile>([&](int k) { return values_[k]; }, Larger{});
  }
  __device__ C team_max(C value) {
    return team_.reduce(value, -std::numeric_limits<C>::infinity(), Larger{});
  }

  /// `term` must give zero for the filler.
  template <class Term>
  [[nodiscard]] __device__ C tile_sum(const Term& term) const {
    const auto of_pack = [&](int pack) {
      return is_spare(pack)
                 ? 0
                 : tree<width>([&](int k) { return term(values_[k]); }, Add{}, pack * width);
    };
    return tree<tile_packs>(of_pack, Add{});
  }
  __device__ C team_sum(C value) { return team_.reduce(value, 0, Add{}); }

  /// Tiles and threads are added as trees, and a thread's tiles with compensation.
  template <class Term>
  __device__ C sum(const Term& term) {
    if constexpr (held) {
      return team_sum(tile_sum(term));
    } else {
      Compensated<C> total{0, 0};
      for_each_tile([&](std::int64_t) { total = total + Compensated<C>{tile_sum(term), 0}; });
      return team_sum(total.high);
    }
  }

  /// Writes `result(x, parameters...)`, where each parameter is a vector as long as the row.
  template <class Result, class... Parameter>
  __device__ void write(T* out, const Result& result, const Parameter*... parameters) {
    for_each_tile([&](std::int64_t start) {
      const std::int64_t column = start - lead_;
      ULPFUZZ_UNROLLED
      for (int pack = 0; pack < tile_packs; ++pack) {
        const Portion<width> part = portion(start, pack);
        const auto store = [&](const auto&... loaded) {
          Pack<T> results;
          ULPFUZZ_UNROLLED
          for (int k = 0; k < width; ++k) {
            results.at[k] =
                static_cast<T>(result(values_[pack * width + k], static_cast<C>(loaded[k])...));
          }
          part.store(out + offset_ + column, results);
        };
        if (!part.is_empty()) {
          store(part.load(parameters + column, Parameter{})...);
        }
      }
    });
  }

 private:
  static constexpr int width = pack_width<T>;
  static constexpr int tile = tile_width<T>;

  struct Larger {
    __device__ C operator()(C a, C b) const { return std::fmax(a, b); }
  };

  [[nodiscard]] __device__ Portion<width> portion(std::int64_t start, int pack) const {
    const std::int64_t left = held ? end_ : min(end_ - start, std::int64_t{tile} * largest_team);
    return {pack, start == 0 ? lead_ : 0, static_cast<int>(left)};
  }

  /// Up to half of a team's tiles can lie past the row. Their last two packs are worth a branch.
  [[nodiscard]] __device__ bool is_spare(int pack) const {
    return held && pack >= tile_packs / 2 && portion(0, pack).is_empty();
  }

  /// Every load is under way before the first is waited for.
  __device__ void load(std::int64_t start) {
    Words<T> loaded[tile_packs];
    ULPFUZZ_UNROLLED
    for (int pack = 0; pack < tile_packs; ++pack) {
      loaded[pack] = portion(start, pack).load(x_ - lead_ + start, static_cast<T>(filler_));
    }
    ULPFUZZ_UNROLLED
    for (int k = 0; k < tile; ++k) {
      values_[k] = static_cast<C>(loaded[k / width][k % width]);
    }
  }

  /// Puts the filler in as it is, where `load` has rounded it to `T`.
  __device__ void pad(std::int64_t start) {
    if (portion(start, 0).is_whole() && portion(start, tile_packs - 1).is_whole()) {
      return;
    }
    ULPFUZZ_UNROLLED
    for (int k = 0; k < tile; ++k) {
      values_[k] = portion(start, k / width).has(k % width) ? values_[k] : filler_;
    }
  }

  std::int64_t number_;
  bool exists_;
  std::int64_t offset_;
  const T* x_;
  int lead_;
  std::int64_t end_;
  C filler_ = 0;
  C values_[tile] = {};
  Team<C> team_;
};

template <class Op, class T, bool held>
__global__ void __launch_bounds__(largest_team) row_kernel(Rows<T> rows, Op op) {
  Row<T, held> row(rows);
  op(row);
}

/// Calls `op` with each row of the first input along `axis`, after which every extent must be 1.
template <class T, class Op>
void run_rows(const Call& call, int axis, const Op& op) {
  const Tensor x = call.input();
  if (x.size() == 0) {
    return;
  }
  const Rows<T> rows{x.data<const T>(), x.size() / x.extent(axis), x.extent(axis)};
  const std::int64_t tiles = (span_of(rows.x, rows.count, rows.width) - 1) / tile_width<T> + 1;
  // Small blocks, so that few teams wait at a barrier for each other's rows.
  constexpr int threads = 128;
  launch(call, teams_for(rows.count, team_size_for(tiles), threads),
         tiles <= largest_team ? row_kernel<Op, T, true> : row_kernel<Op, T, false>, rows, op);
}

}  // namespace ulpfuzz::kernels
