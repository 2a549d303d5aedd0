// The CUDA runtime's errors as exceptions, and its resources as owners.
#pragma once

#include <memory>
#include <new>
#include <string>
#include <type_traits>

#include <cuda_runtime_api.h>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

inline void check(cudaError_t error) {
  if (error == cudaSuccess) {
    return;
  }
  cudaGetLastError();
  if (error == cudaErrorMemoryAllocation) {
    throw std::bad_alloc();
  }
  const Symptom symptom =
      error == cudaErrorIllegalAddress ? Symptom::out_of_bounds : Symptom::crash;
  throw DeviceFault(symptom,
                    std::string(cudaGetErrorString(error)) + " (" + cudaGetErrorName(error) + ")");
}

template <auto release>
struct Release {
  void operator()(auto* handle) const { release(handle); }
};

using DeviceMemory = std::unique_ptr<void, Release<cudaFree>>;
using PinnedMemory = std::unique_ptr<void, Release<cudaFreeHost>>;
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Release<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Release<cudaEventDestroy>>;

inline DeviceMemory device_memory(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return DeviceMemory(memory);
}

inline PinnedMemory pinned_memory(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return PinnedMemory(memory);
}

inline Stream new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags));
  return Stream(stream);
}

inline Event new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return Event(event);
}

}  // namespace ulpfuzz
