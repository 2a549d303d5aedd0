// What a finding was seen on, as a token short enough for its replay command. With it, a replay
// that passes can say what differs even where only a log is left of the first run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Three hex digits each for the device, the driver, the libraries, the plugins and ulpfuzz.
std::string origin_of(const RunRecord& run);

/// Throws UsageError unless it has that form.
std::string parse_origin(const std::string& text);

/// The run with that origin, if the folder still has its report.
std::optional<RunRecord> find_run(const std::string& origin, const std::filesystem::path& out);

/// What differs from the first run: with its values if `first` is known, and else by `origin`.
std::string differences_text(const RunRecord& now, const std::string& origin,
                             const std::optional<RunRecord>& first);

}  // namespace ulpfuzz
