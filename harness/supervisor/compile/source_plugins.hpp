// Compiles a plugin that is a .cu or .cpp file into a shared library for the worker to load.
//
// toolchain.hpp makes the compiler's command, build_inputs.hpp finds the files that it would read,
// and build_cache.hpp runs it, unless a library was already built from the same files.
//
// For the cpu device, the host compiler builds a .cu file. If that fails, or if the file tests
// __CUDA_ARCH__, nvcc builds it instead. Its targets then cannot run, but they can be listed and
// skipped with the reason.
#pragma once

#include <string>

#include "harness/protocol/messages.hpp"
#include "harness/supervisor/cli/console.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

struct CompiledPlugin {
  std::string library;
  std::string digest;       ///< Covers the sources, the flags and the compiler.
  std::string why_not_cpu;  ///< The reason, if the device is `cpu` but it was built for a GPU.
};

/// `device` matters only for a .cu file. Throws UsageError with the compiler's output, or
/// Unavailable if there is no compiler.
CompiledPlugin compile_plugin(const std::string& source, const CompileFlags& flags,
                              const DeviceInfo& device, int wave_width, Console& console);

}  // namespace ulpfuzz
