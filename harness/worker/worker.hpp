// The worker: the process that loads plugins, runs cases on the device and judges the results.
//
// `serve_supervisor` opens the device and loads the plugins (plugins.hpp), and then answers the
// supervisor's messages (protocol/messages.hpp). The folders hold the rest:
//
//     trial/    runs and judges one case, or a group of small ones
//     screen/   compiles and runs the kernels that screen an output on the device
//     bench/    times several targets on one case
//     memory/   fenced and poisoned buffers, for operands and for what frameworks allocate
//     devices/  a GPU, or its emulation on the CPU
//
// The worker is a library, so that it can run in the program ulpfuzz-worker or inside Python. This
// header has all that the library exports. Its users are always of the same build.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>

#include "core/case/definition.hpp"

namespace ulpfuzz {

struct PythonRequest {
  std::string plugin;  ///< A .py file, or the name of an adapter.
  std::string device;  ///< `cpu` or `cuda:N`
  bool fenced;         ///< Whether frameworks are to allocate through `allocate_for_framework`.
};

/// Returns a plugin that lasts until the process ends. Throws UsageError.
using PythonLoader = std::function<const ulpfuzz_plugin&(const PythonRequest&)>;

#pragma GCC visibility push(default)

/// The values of an input, in row-major order.
std::vector<double> values_of_input(const Case& test, int input);

/// Enters ops in the catalogue, and returns all its ops. Throws UsageError.
std::vector<Signature> define_ops(const std::vector<Definition>& definitions);

/// Serves the supervisor on the descriptors in channel.hpp until it hangs up, and then ends the
/// process without running destructors: a plugin's or a dead device's may hang.
[[noreturn]] void serve_supervisor(const PythonLoader& load_python);

/// The program ulpfuzz-worker. It serves the supervisor, or compiles a screen for another worker.
int run_worker_program(const std::vector<std::string>& arguments);

/// See heap.hpp. These work from the moment that plugins are loaded. The first throws
/// std::runtime_error, with the size in its text, if there is no room.
void* allocate_for_framework(std::int64_t bytes);
void* allocate_for_framework_if_fenced(std::int64_t bytes);
bool release_for_framework(void* address);
std::int64_t size_of_fenced_block(const void* address);

/// Called when a library takes an input for use on `stream`, or on a stream that it does not name.
/// Unless that is the call's stream, this waits until delayed inputs have arrived, so the stream
/// check (trial/stream_check.hpp) does not blame the library.
void make_inputs_ready_for(std::optional<void*> stream);

/// See loaded_files.hpp.
void note_loaded_file(const std::string& path);

/// Whether a benchmark is running, in which case frameworks should keep their caches. The Python
/// package looks this function up by name.
extern "C" bool ulpfuzz_is_timing();

#pragma GCC visibility pop

}  // namespace ulpfuzz
