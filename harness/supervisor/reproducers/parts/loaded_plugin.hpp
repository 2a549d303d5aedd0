// Loads a plugin that is a shared library.
#pragma once

#include <dlfcn.h>

#include "declarations.hpp"

namespace reproducer {

// @
const ulpfuzz_plugin* plugin() {
  void* const library = dlopen(library_path, RTLD_NOW);
  if (!library) {
    throw std::runtime_error(dlerror());
  }
  return ulpfuzz_plugin_entry(dlsym(library, "ulpfuzz_describe_plugin"))();
}

// @end

}  // namespace reproducer
