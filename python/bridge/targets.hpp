// Python's targets as an ordinary plugin.
#pragma once

#include <ulpfuzz/abi.h>

#include "python/bridge/tensors.hpp"

namespace ulpfuzz::python {

/// `plugin` is a `Plugin` of _worker.py. The same object gives the same result, which lasts until
/// the process ends. Throws UsageError. Call it with the GIL; the targets take it themselves.
const ulpfuzz_plugin& plugin_of(const nb::object& plugin, Place place);

}  // namespace ulpfuzz::python
