// The CUDA driver's own calls, for what the runtime lacks.
#pragma once

#include <new>
#include <string_view>

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "core/util/errors.hpp"

namespace ulpfuzz {

/// The runtime finds the driver, so nothing links it and the program starts without one.
template <class Function>
Function driver_function(const char* name, int version = 12000) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr);
  if (function == nullptr) {
    throw Unavailable(fmt::format("the driver has no {}; update it", name));
  }
  return reinterpret_cast<Function>(function);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared, not evaluated.
#define ULPFUZZ_DRIVER(name) decltype(&::name) name = driver_function<decltype(&::name)>(#name)

inline void check_driver(CUresult result, std::string_view doing) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw std::bad_alloc();
  }
  if (result != CUDA_SUCCESS) {
    throw Unavailable(
        fmt::format("the driver gave error {} while {}", static_cast<int>(result), doing));
  }
}

}  // namespace ulpfuzz
