// Gives NumPy's arrays poisoned and fenced memory, through the allocator hook of its C API.
#pragma once

#include <cstdint>

#include <nanobind/nanobind.h>

namespace ulpfuzz::python {

/// A `PyDataMem_Handler` for one call, whose largest output has `output_bytes`.
nanobind::capsule fenced_numpy_handler(std::int64_t output_bytes);

/// Sets this thread's handler, and gives the one before. `api` is NumPy's `_ARRAY_API`.
nanobind::object set_numpy_handler(const nanobind::capsule& api, const nanobind::object& handler);

}  // namespace ulpfuzz::python
