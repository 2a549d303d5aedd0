// Loads plugins, and checks what they declare.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>
#include <ulpfuzz/target.hpp>

namespace ulpfuzz {

struct LoadedTarget {
  TargetInfo info;
  const ulpfuzz_target* entry;
};

struct Plugins {
  std::vector<LoadedTarget> targets;            ///< By name.
  std::map<std::string, std::string> versions;  ///< Of each plugin's libraries.
};

/// Each name is a bundled plugin, loaded in its build for `device`, or the path of a shared
/// library. Libraries stay loaded. Throws UsageError, naming the plugin and the target.
Plugins load_plugins(const std::vector<std::string>& names, const std::string& device,
                     const std::vector<Signature>& signatures);

}  // namespace ulpfuzz
