// The sizes of grids and blocks, and the limits that a GPU sets on them.
#pragma once

#include <cstdint>
#include <stdexcept>

#include <fmt/format.h>

#include <ulpfuzz/abi.h>

#include "harness/worker/devices/cpu/shared_memory.hpp"
#include "harness/worker/devices/launch_error.hpp"

namespace ulpfuzz {

inline constexpr int most_block_threads = 1024;
inline constexpr int widest_wave = 64;

inline std::int64_t volume(const std::uint32_t* size) {
  return std::int64_t{size[0]} * size[1] * size[2];
}

/// Sets `place` to the x, y and z of element `number` in a grid or a block of the given size.
inline void set_coordinates(std::uint32_t* place, const std::uint32_t* size, std::int64_t number) {
  place[0] = number % size[0];
  place[1] = number / size[0] % size[1];
  place[2] = number / size[0] / size[1];
}

/// Throws std::runtime_error for a launch that a GPU would refuse.
inline void check_limits(const ulpfuzz_launch& launch) {
  const std::uint32_t* const grid = launch.grid_size;
  const std::uint32_t* const block = launch.block_size;
  const bool grid_fits = grid[0] < 1U << 31 && grid[1] <= 65535 && grid[2] <= 65535;
  const bool block_fits = block[0] <= most_block_threads && block[1] <= most_block_threads &&
                          block[2] <= 64 && volume(block) <= most_block_threads;
  if (!grid_fits || !block_fits || volume(grid) == 0 || volume(block) == 0 ||
      launch.shared_bytes < 0 || launch.shared_bytes > most_shared_bytes ||
      (launch.wave_width != 32 && launch.wave_width != widest_wave)) {
    throw LaunchError(
        Fact::refused_launch,
        fmt::format(
            "invalid launch: a grid of {}x{}x{} blocks of {}x{}x{} threads with {} shared bytes",
            grid[0], grid[1], grid[2], block[0], block[1], block[2], launch.shared_bytes));
  }
}

}  // namespace ulpfuzz
