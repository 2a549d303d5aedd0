// A fenced block costs many times what malloc does, and NumPy code may make millions of small
// arrays or several huge ones. So only some temporaries are fenced, and the rest come from malloc.
// No request is refused that NumPy's own allocator would grant.
#include "python/bridge/numpy_allocator.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include <pthread.h>

#include "harness/worker/worker.hpp"

namespace ulpfuzz::python {
namespace {

/// In one call, of arrays that have the size of the output, and again of others.
constexpr int most_fenced_arrays = 128;
constexpr std::size_t largest_fenced_temporary = std::size_t{16} << 20;

struct Allowance {
  std::atomic<std::size_t> output_bytes;
  std::atomic<int> outputs;
  std::atomic<int> temporaries;
} allowance;

void* fenced_array(std::size_t bytes) noexcept {
  const bool may_be_output = bytes == allowance.output_bytes;
  std::atomic<int>& left = may_be_output ? allowance.outputs : allowance.temporaries;
  if (left <= 0 || (!may_be_output && bytes > largest_fenced_temporary)) {
    return nullptr;
  }
  --left;
  try {
    return allocate_for_framework_if_fenced(static_cast<std::int64_t>(bytes));
  } catch (const std::exception&) {
    return nullptr;  // The case was cancelled.
  }
}

void* allocate_array(void* /*context*/, std::size_t bytes) {
  void* const memory = fenced_array(bytes);
  return memory != nullptr ? memory : std::malloc(bytes);
}

void* allocate_zeros(void* /*context*/, std::size_t count, std::size_t width) {
  std::size_t bytes = 0;
  void* const memory = __builtin_mul_overflow(count, width, &bytes) ? nullptr : fenced_array(bytes);
  return memory != nullptr ? std::memset(memory, 0, bytes) : std::calloc(count, width);
}

void* reallocate_array(void* context, void* old, std::size_t bytes) {
  const auto old_bytes = static_cast<std::size_t>(size_of_fenced_block(old));
  if (old_bytes == 0) {
    return std::realloc(old, bytes);
  }
  void* const memory = allocate_array(context, bytes);
  if (memory != nullptr) {
    std::memcpy(memory, old, std::min(old_bytes, bytes));
    release_for_framework(old);
  }
  return memory;
}

void free_array(void* /*context*/, void* memory, std::size_t /*bytes*/) {
  if (!release_for_framework(memory)) {
    std::free(memory);
  }
}

/// Version 1 of `PyDataMem_Handler`, as NEP 49 lays it out. The build needs no NumPy.
struct NumpyHandler {
  std::array<char, 127> name = {"ulpfuzz"};
  std::uint8_t version = 1;
  void* context = nullptr;
  decltype(&allocate_array) malloc = allocate_array;
  decltype(&allocate_zeros) calloc = allocate_zeros;
  decltype(&reallocate_array) realloc = reallocate_array;
  decltype(&free_array) free = free_array;
};

/// The place of `PyDataMem_SetHandler` in the table of NumPy's C API, since 1.22.
constexpr int set_handler_slot = 304;

/// A child of `fork` has none of the threads that fill fenced memory.
void stop_fencing() {
  allowance.outputs = 0;
  allowance.temporaries = 0;
}

}  // namespace

nanobind::capsule fenced_numpy_handler(std::int64_t output_bytes) {
  static const NumpyHandler handler;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, stop_fencing);
  allowance.output_bytes = output_bytes;
  allowance.outputs = most_fenced_arrays;
  allowance.temporaries = most_fenced_arrays;
  return {&handler, "mem_handler"};
}

nanobind::object set_numpy_handler(const nanobind::capsule& api, const nanobind::object& handler) {
  using SetHandler = PyObject* (*)(PyObject*);
  PyObject* const before =
      static_cast<const SetHandler*>(api.data())[set_handler_slot](handler.ptr());
  if (before == nullptr) {
    throw nanobind::python_error();
  }
  return nanobind::steal(before);
}

}  // namespace ulpfuzz::python
