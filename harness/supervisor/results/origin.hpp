// The `--origin` token in a finding's replay command. It is a short hash of the machine and the
// code on which the finding was made. If the replay passes, the token tells what is different now,
// even if only a log is left of the first run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Three hex digits each for the device, the driver, the libraries, the plugins and ulpfuzz.
std::string origin_of(const RunRecord& run);

/// The run with that origin, if the folder still has its report.
std::optional<RunRecord> find_run(const std::string& origin, const std::filesystem::path& out);

/// Says what differs from the first run. The text gives the old values too if `first` is known.
std::string differences_text(const RunRecord& now, const std::string& origin,
                             const std::optional<RunRecord>& first);

}  // namespace ulpfuzz
