// The grids of the harness's own kernels.
#pragma once

#include <algorithm>
#include <cstdint>

#include <ulpfuzz/shape.hpp>

namespace ulpfuzz {

inline constexpr int block_threads = 256;
inline constexpr std::int64_t most_blocks = 4096;

inline unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>(std::min(divide_up(count, 4 * block_threads), most_blocks));
}

template <class Body>
__device__ void for_each_index(std::int64_t count, Body body) {
  const std::int64_t step = std::int64_t{gridDim.x} * block_threads;
  for (std::int64_t i = blockIdx.x * block_threads + threadIdx.x; i < count; i += step) {
    body(i);
  }
}

}  // namespace ulpfuzz
