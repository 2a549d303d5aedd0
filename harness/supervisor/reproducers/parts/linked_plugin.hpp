// Finds a plugin whose source is in the reproducer.
#pragma once

#include "declarations.hpp"

extern "C" const ulpfuzz_plugin* ulpfuzz_describe_plugin();  // From ulpfuzz/plugin.hpp.

namespace reproducer {

// @
const ulpfuzz_plugin* plugin() { return ulpfuzz_describe_plugin(); }

// @end

}  // namespace reproducer
