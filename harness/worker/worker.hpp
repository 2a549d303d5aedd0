// What the worker library exports: to the program ulpfuzz-worker, and to the Python package's
// bridge. All three are always of the same build.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>
#include <ulpfuzz/signature.hpp>

namespace ulpfuzz {

struct PythonRequest {
  std::string plugin;  ///< A .py file, or the name of an adapter.
  std::string device;  ///< `cpu` or `cuda:N`
  void* stream;
  bool fenced;  ///< Whether frameworks are to allocate through `allocate_for_framework`.
  /// Defines ops from the texts of their formulas, and gives all the ops. Throws UsageError.
  std::vector<Signature> (*define_ops)(const std::vector<std::string>& texts);
};

/// Gives a plugin that lasts until the process ends. Throws UsageError.
using PythonLoader = std::function<const ulpfuzz_plugin&(const PythonRequest&)>;

#pragma GCC visibility push(default)

/// Serves the supervisor on the descriptors in channel.hpp until it hangs up, and then ends the
/// process without running destructors: a plugin's or a dead device's may hang.
[[noreturn]] void serve_supervisor(const PythonLoader& load_python);

/// See heap.hpp. These work from the moment that plugins are loaded.
void* allocate_for_framework(std::int64_t bytes);
void release_for_framework(void* address);

/// Whether a benchmark is calling the same targets over and over, so that frameworks had better
/// keep their caches. The Python package looks it up by name.
extern "C" bool ulpfuzz_is_timing();

#pragma GCC visibility pop

}  // namespace ulpfuzz
