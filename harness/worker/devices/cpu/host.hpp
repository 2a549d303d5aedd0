// Facts about the machine that the worker runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace ulpfuzz {

/// The least memory limit of a process's control group and of the groups above it, in cgroup v1
/// and v2. `process` is its folder in /proc.
std::optional<std::int64_t> cgroup_memory_limit(const std::filesystem::path& process);

/// The machine's available memory in bytes, or the limit of our control groups if that is less.
std::int64_t available_host_memory();

std::string processor_name();

}  // namespace ulpfuzz
