// The replacement for `ulpfuzz::launch` under nvcc.
#pragma once

#include "stand_ins.hpp"

namespace ulpfuzz {

// @
struct LaunchShape {
  dim3 grid, block;
  std::int64_t shared_bytes = 0;
  bool early_returns = false;
};

template <class... P>
void launch(const Call&, const LaunchShape& shape, void (*kernel)(P...),
            std::remove_cv_t<P>... arguments) {
  constexpr int default_shared_bytes = 48 << 10;  // A kernel has to opt in to more.
  if (shape.shared_bytes > default_shared_bytes) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         int(shape.shared_bytes));
  }
  kernel<<<shape.grid, shape.block, shape.shared_bytes>>>(arguments...);
}

// @end

}  // namespace ulpfuzz
