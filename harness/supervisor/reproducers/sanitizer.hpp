// `replay --sanitize`: the same command again, under NVIDIA's compute-sanitizer.
#pragma once

#include <filesystem>

#include "harness/supervisor/cli/console.hpp"
#include "harness/supervisor/cli/options.hpp"

namespace ulpfuzz {

/// Throws UsageError for an unknown tool, and Unavailable if the program is not installed.
std::filesystem::path find_sanitizer(const Options& options);

/// Returns the exit code: 1 if either the sanitizer or the replay finds a fault.
int replay_sanitized(const std::filesystem::path& sanitizer, const Options& options,
                     Console& console);

}  // namespace ulpfuzz
