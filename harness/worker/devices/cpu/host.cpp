#include "harness/worker/devices/cpu/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include <unistd.h>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// What follows the colon on the first line that starts with `key`.
std::string entry_of(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) {
      return line.substr(std::min(line.find_first_not_of(' ', line.find(':') + 1), line.size()));
    }
  }
  return "";
}

bool lists_memory(std::string_view controllers) {
  return std::ranges::count(split(controllers, ","), "memory") > 0;
}

/// The path of a process's control group within its hierarchy. Each line of the file reads
/// `ID:CONTROLLERS:PATH`, and that of v2 names no controller.
std::optional<std::filesystem::path> cgroup_of(const std::filesystem::path& process, bool is_v2) {
  std::ifstream file(process / "cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (is_v2 ? controllers.empty() : lists_memory(controllers)) {
      return path;
    }
  }
  return std::nullopt;
}

/// The folders of the control groups that limit a process's memory: its own group, and those above
/// it up to the mount point. A container may have only a part of the hierarchy mounted.
std::vector<std::filesystem::path> memory_cgroup_folders(const std::filesystem::path& process) {
  std::vector<std::filesystem::path> folders;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    const std::vector<std::string_view> fields = split(line, " ");
    if (fields.size() < 10) {
      continue;
    }
    const std::string_view type = fields.end()[-3];
    if (type != "cgroup2" && !(type == "cgroup" && lists_memory(fields.back()))) {
      continue;
    }
    const auto group = cgroup_of(process, type == "cgroup2");
    const std::filesystem::path below_mount = group ? group->lexically_relative(fields[3]) : "";
    if (below_mount.empty() || *below_mount.begin() == "..") {
      continue;
    }
    folders.emplace_back(fields[4]);
    for (const std::filesystem::path& name : below_mount) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

}  // namespace

std::optional<std::int64_t> cgroup_memory_limit(const std::filesystem::path& process) {
  std::optional<std::int64_t> least;
  for (const std::filesystem::path& folder : memory_cgroup_folders(process)) {
    // Past memory.high the kernel throttles a process, which would then look hung. A file without
    // a limit says "max", which is no number.
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (std::int64_t limit = 0; std::ifstream(folder / name) >> limit) {
        least = std::min(least.value_or(limit), limit);
      }
    }
  }
  return least;
}

std::int64_t available_host_memory() {
  std::int64_t bytes =
      std::strtoll(entry_of("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10) * 1024;
  if (bytes == 0) {
    bytes = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }
  return std::min(bytes, cgroup_memory_limit("/proc/self").value_or(bytes));
}

std::string processor_name() {
  const std::string name = entry_of("/proc/cpuinfo", "model name");
  return name.empty() ? "unknown processor" : name;
}

}  // namespace ulpfuzz
