// Loads plugins, and checks what they declare.
#pragma once

#include <cfenv>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>

#include "core/case/target.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

struct LoadedTarget {
  TargetInfo info;
  ulpfuzz_target entry;
  /// The floating-point mode after the plugin was loaded, which is restored for each call. Loading
  /// a -ffast-math build, for example, turns on flush-to-zero.
  std::fenv_t floating_point_mode;
};

struct Plugins {
  std::vector<LoadedTarget> targets;            ///< By name.
  std::map<std::string, std::string> versions;  ///< Of each plugin's libraries.
};

using OpenPython = std::function<const ulpfuzz_plugin&(const std::string& name)>;

/// Bundled plugins are loaded in their build for `device`. Libraries stay loaded, and their ops
/// enter the catalogue. Throws UsageError, naming the plugin and the target.
Plugins load_plugins(const Setup& setup, const std::string& device, const OpenPython& open_python,
                     WorkerStatus& worker_status);

}  // namespace ulpfuzz
