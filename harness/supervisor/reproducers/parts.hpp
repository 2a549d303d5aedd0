// The C++ that is copied into reproducers. Each string is the file of the same name in parts/,
// which Parts.cmake embeds.
//
// A file is divided into parts by marker comments:
//
//     #include ...     Not copied. This text lets the file compile by itself, for the linter.
//     // @             The text up to the next marker is always copied.
//     // @name         The text up to the next marker is copied if the reproducer uses `name`.
//     // @end          The rest of the file is not copied.
//
// A part may use only the parts above it. Parts must compile as C++17, with g++ and with nvcc.
#pragma once

#include <string>
#include <string_view>

namespace ulpfuzz::parts {

extern const std::string_view prelude;
extern const std::string_view cuda_memory;
extern const std::string_view host_memory;
extern const std::string_view operands;
extern const std::string_view values;

// For a reproducer that calls the plugin's function directly.
extern const std::string_view stand_ins;
extern const std::string_view stand_in_launch;
extern const std::string_view direct_call;

// For a reproducer that calls the plugin through the C interface.
extern const std::string_view linked_plugin;
extern const std::string_view loaded_plugin;
extern const std::string_view emulator;
extern const std::string_view no_emulator;
extern const std::string_view interface_call;

extern const std::string_view plain_main;
extern const std::string_view emulated_main;

/// Returns the parts of `file` that are always copied, those that `code` names, and those that the
/// copied parts name in turn.
std::string needed(std::string_view file, std::string code = "");

}  // namespace ulpfuzz::parts
