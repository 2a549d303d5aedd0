// Reads and writes report.json.
#pragma once

#include <filesystem>
#include <string>

#include "core/util/files.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

std::string report_json(const Report& report);

/// The path itself, or the report.json in it if it is a folder.
std::filesystem::path report_in(const std::filesystem::path& path);

/// Throws UsageError, with the location, if the file is not a report in a known format.
Report read_report(const std::filesystem::path& path);

/// Reads what a command has left, given its report.json or its folder. A command that was killed
/// has its findings only in its journal, so that is read if the report is incomplete, damaged or
/// missing.
Report read_results(const std::filesystem::path& path);

/// Whether `read_results` would find a file to read.
bool has_results(const std::filesystem::path& path);

}  // namespace ulpfuzz
