// Makes libraries of the plugins that are source files.
#pragma once

#include <string>

#include "harness/protocol/messages.hpp"
#include "harness/supervisor/cli/console.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

struct CompiledPlugin {
  std::string library;
  std::string digest;       ///< Of its sources, the flags and the compiler.
  std::string why_not_cpu;  ///< If it was wanted for the cpu device, but builds only for a GPU.
};

/// Only a .cu file is built for `device`. Throws UsageError with the compiler's own words, or
/// Unavailable if there is no compiler.
CompiledPlugin compile_plugin(const std::string& source, const CompileFlags& flags,
                              const DeviceInfo& device, int wave_width, Console& console);

}  // namespace ulpfuzz
