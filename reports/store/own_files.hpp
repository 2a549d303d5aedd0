// Distinguishes the result files that any release of ulpfuzz wrote from a user's files of the same
// names.
#pragma once

#include <array>
#include <filesystem>

namespace ulpfuzz {

inline constexpr std::array result_files = {"junit.xml", "summary.md",  "report.html",
                                            "bench.md",  "report.json", "journal.jsonl"};

/// Whether the file exists, has one of those names, and starts as ulpfuzz starts it.
bool is_own_file(const std::filesystem::path& path);

/// Throws UsageError if the path exists and is not a file that ulpfuzz wrote.
void check_replaceable(const std::filesystem::path& path);

}  // namespace ulpfuzz
