// Declares what the parts use but cannot include, because cpp_file.cpp generates it or chooses
// between two definitions. This file is only for the linter, and is not copied into reproducers.
#pragma once

#include <ulpfuzz/abi.h>

#include "prelude.hpp"

namespace reproducer {

// Generated for the case.
extern const char poison;
extern const char output_poison;
extern const char* const library_path;
bool run();

// From cuda_memory.hpp or host_memory.hpp.
char* allocate(std::size_t bytes);
void copy(void* to, const void* from, std::size_t bytes);
void finish();

// From linked_plugin.hpp or loaded_plugin.hpp.
const ulpfuzz_plugin* plugin();

// From emulator.hpp or no_emulator.hpp.
const char* launch(void* context, const ulpfuzz_launch* request);

}  // namespace reproducer
