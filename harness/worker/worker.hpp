// What the worker library exports: to the program ulpfuzz-worker, and to the Python package's
// bridge. All three are always of the same build.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>

#include "core/case/signature.hpp"

namespace ulpfuzz {

struct PythonRequest {
  std::string plugin;  ///< A .py file, or the name of an adapter.
  std::string device;  ///< `cpu` or `cuda:N`
  bool fenced;         ///< Whether frameworks are to allocate through `allocate_for_framework`.
  /// Defines ops from the texts of their formulas, and gives all the ops. Throws UsageError.
  std::vector<Signature> (*define_ops)(const std::vector<std::string>& texts);
};

/// Gives a plugin that lasts until the process ends. Throws UsageError.
using PythonLoader = std::function<const ulpfuzz_plugin&(const PythonRequest&)>;

#pragma GCC visibility push(default)

/// Serves the supervisor on the descriptors in channel.hpp until it hangs up, and then ends the
/// process without running destructors: a plugin's or a dead device's may hang.
[[noreturn]] void serve_supervisor(const PythonLoader& load_python);

/// See heap.hpp. These work from the moment that plugins are loaded. The first throws
/// std::runtime_error, with the size in its text, if there is no room.
void* allocate_for_framework(std::int64_t bytes);
void* allocate_for_framework_if_fenced(std::int64_t bytes);
bool release_for_framework(void* address);
std::int64_t size_of_fenced_block(const void* address);

/// A library takes an input for work on a stream, which it may leave unnamed. Unless that is the
/// call's stream, this waits for inputs that arrive late, and the call is not held to its stream.
void make_inputs_ready_for(std::optional<void*> stream);

/// See loaded_files.hpp.
void note_loaded_file(const std::string& path);

/// Whether a benchmark is calling the same targets over and over, so that frameworks had better
/// keep their caches. The Python package looks it up by name.
extern "C" bool ulpfuzz_is_timing();

#pragma GCC visibility pop

}  // namespace ulpfuzz
