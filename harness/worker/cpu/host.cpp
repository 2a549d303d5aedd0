#include "harness/worker/cpu/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <unistd.h>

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

}  // namespace

std::int64_t available_host_memory() {
  std::int64_t bytes =
      std::strtoll(entry_of("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10) * 1024;
  if (bytes == 0) {
    bytes = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }
  // The cgroup entry of version 2 reads "0::/path".
  const std::string group = entry_of("/proc/self/cgroup", "0::");
  for (const std::string& path :
       {"/sys/fs/cgroup" + group.substr(group.empty() ? 0 : 1) + "/memory.max",
        std::string("/sys/fs/cgroup/memory.max"),
        std::string("/sys/fs/cgroup/memory/memory.limit_in_bytes")}) {
    if (std::int64_t limit = 0; std::ifstream(path) >> limit) {
      bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

std::string processor_name() {
  const std::string name = entry_of("/proc/cpuinfo", "model name");
  return name.empty() ? "unknown processor" : name;
}

}  // namespace ulpfuzz
