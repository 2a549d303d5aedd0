// How a scan is cut up. A dense tensor is `slabs` x `length` x `columns`, and is scanned along the
// middle. A block takes a tile of that, and a thread a run: successive steps of one column.
#pragma once

#include <algorithm>
#include <cstdint>

#include <ulpfuzz/shape.hpp>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels::scan {

inline constexpr int most_threads = 320;
inline constexpr int widest_access = 16;  ///< Bytes.

/// The width, in bytes, that tiles are planned for where rows are too wide to be taken whole.
inline constexpr int strip_bytes = 256;

/// How far, in bytes, the input is prefetched ahead of the tiles. On an H100, twice this gains
/// nothing, and more is a loss: the L2 cache does not keep it until its turn.
inline constexpr int prefetch_distance = 6 << 20;

struct Extents {
  std::int64_t slabs;
  std::int64_t length;
  std::int64_t columns;

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t size() const { return slabs * length * columns; }
};

struct Tuning {
  int threads;
  /// An odd number of words, so that the runs of neighbouring threads start in different banks.
  int run_bytes;
};

/// Tiles are as large as 48 KiB of shared memory allow, which spreads the cost of handing sums on,
/// unless there would be too few to fill the GPU. Rows of about a hundred columns go into a block
/// only two or three times, so they get the larger block.
inline Tuning tuning_for(const Extents& whole, int element_bytes) {
  if (whole.size() * element_bytes < 4 << 20) {
    return {256, 68};
  }
  return whole.columns > 64 && whole.columns <= most_threads / 2 ? Tuning{most_threads, 140}
                                                                 : Tuning{256, 164};
}

struct Plan {
  Extents whole;

  // A tile is `slabs` x (`groups` x `run_length`) x `columns`. It has several slabs only if they
  // are whole.
  int slabs;
  int groups;
  int run_length;
  int columns;
  int slab_pitch;  ///< In elements of shared memory.

  unsigned strips;  ///< Tiles across the columns.
  unsigned chunks;  ///< Tiles along the length.
  unsigned tiles;
  int threads;

  int prefetch_bytes;  ///< Each tile's share of the input, or 0.

  [[nodiscard]] ULPFUZZ_HOST_DEVICE int steps() const { return groups * run_length; }
  [[nodiscard]] ULPFUZZ_HOST_DEVICE int runs() const { return slabs * groups * columns; }
  /// If so, each thread has exactly one run.
  [[nodiscard]] ULPFUZZ_HOST_DEVICE bool splits_lines() const { return groups > 1 || chunks > 1; }
};

template <class T>
Plan plan_tiles(const Extents& whole, const Tuning& tuning) {
  constexpr int size = sizeof(T);
  constexpr int sector = 32 / size;
  const int longest_run = tuning.run_bytes / size;
  const int capacity = tuning.threads * longest_run;
  Plan plan{.whole = whole, .slabs = 1};

  // Lines are shared evenly among as few tiles, and as few threads of each, as will hold them.
  const std::int64_t least_columns =
      whole.columns <= tuning.threads / 2 ? whole.columns : strip_bytes / size;
  const std::int64_t chunks = divide_up(whole.length, tuning.threads / least_columns * longest_run);
  plan.groups = divide_up(divide_up(whole.length, chunks), longest_run);
  plan.run_length = std::min<std::int64_t>(whole.length, longest_run);
  plan.chunks = divide_up(whole.length, plan.steps());

  // The rest of the block goes to more columns, and then to more slabs. A thread that needs no
  // other takes several lines, so that short ones still fill a tile.
  const int lines = plan.splits_lines() ? tuning.threads / plan.groups : capacity / plan.run_length;
  plan.strips = whole.columns <= lines ? 1 : divide_up(whole.columns, lines / sector * sector);
  plan.columns = plan.strips == 1
                     ? whole.columns
                     : divide_up(whole.columns, std::int64_t{plan.strips} * sector) * sector;
  plan.slab_pitch = std::min<std::int64_t>(whole.length, plan.steps()) * plan.columns;
  if (plan.strips == 1 && plan.chunks == 1) {
    // Without padding, slabs of a round size would all start in the same few banks.
    plan.slab_pitch += plan.slab_pitch % sector == 0 ? widest_access / size : 0;
    const int fitting = std::min(lines / plan.columns, capacity / plan.slab_pitch);
    plan.slabs = std::clamp<std::int64_t>(fitting, 1, whole.slabs);
  }
  plan.tiles = divide_up(whole.slabs, plan.slabs) * plan.chunks * plan.strips;
  plan.threads = std::min(plan.runs(), tuning.threads);

  // Tiles keep pace with a sweep through memory only if a band of them is small.
  if (plan.chunks > 1 && plan.steps() * whole.columns * size <= prefetch_distance / 2) {
    plan.prefetch_bytes = divide_up(whole.size() * size, plan.tiles);
  }
  return plan;
}

/// One tile, cut off at the tensor's edges.
struct Tile {
  std::int64_t slab;
  unsigned chunk;
  std::int64_t column;
  std::int64_t offset;  ///< Of its first element.
  int slabs;
  int steps;
  int columns;
};

/// Tiles are numbered in the order of memory, so each comes after all that it depends on.
__device__ inline Tile tile_of(const Plan& plan, unsigned number) {
  const Extents& whole = plan.whole;
  const unsigned band = number / plan.strips;
  const unsigned chunk = band % plan.chunks;
  const std::int64_t slab = std::int64_t{band / plan.chunks} * plan.slabs;
  const std::int64_t step = std::int64_t{chunk} * plan.steps();
  const std::int64_t column = std::int64_t{number % plan.strips} * plan.columns;
  const auto at_most = [](int most, std::int64_t left) {
    return left < most ? static_cast<int>(left) : most;
  };
  return {slab,
          chunk,
          column,
          (slab * whole.length + step) * whole.columns + column,
          at_most(plan.slabs, whole.slabs - slab),
          at_most(plan.steps(), whole.length - step),
          at_most(plan.columns, whole.columns - column)};
}

struct Run {
  int group;
  int column;
  int offset;  ///< In the staged tile. Each further step lies `Plan::columns` on.
  int length;  ///< Not positive outside the tensor.
};

__device__ inline Run run_of(const Plan& plan, const Tile& tile, unsigned number) {
  const unsigned row = number / plan.columns;
  const int slab = row / plan.groups;
  const int group = row % plan.groups;
  const int column = number % plan.columns;
  const int step = group * plan.run_length;
  const bool inside = slab < tile.slabs && column < tile.columns;
  return {group, column, slab * plan.slab_pitch + step * plan.columns + column,
          inside ? min(plan.run_length, tile.steps - step) : 0};
}

}  // namespace ulpfuzz::kernels::scan
