// Tells the files of results that ulpfuzz wrote, in any release, from a user's files of those
// names.
#pragma once

#include <array>
#include <filesystem>

namespace ulpfuzz {

inline constexpr std::array result_files = {"junit.xml", "summary.md",  "report.html",
                                            "bench.md",  "report.json", "journal.jsonl"};

/// Whether the file exists, has one of those names, and starts as ulpfuzz starts it.
bool is_own_file(const std::filesystem::path& path);

/// Throws UsageError if something else than a file of ours has that path.
void check_replaceable(const std::filesystem::path& path);

}  // namespace ulpfuzz
