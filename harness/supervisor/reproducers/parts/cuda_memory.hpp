// The memory of a reproducer that runs on a GPU.
#pragma once

#include <cuda_runtime.h>

#include "declarations.hpp"

namespace reproducer {

// @
void check(cudaError_t error) {
  if (error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
}

char* allocate(std::size_t bytes) {
  char* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

void copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
}

void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

// @end

}  // namespace reproducer
