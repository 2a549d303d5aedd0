// The compiled kernels of the screen: those that are loaded, those on the disk, and those that are
// still compiling.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

class KernelCache {
 public:
  KernelCache(Device& device, const Setup& setup, std::string architecture,
              const Executor& executor);

  /// Starts to compile those of some kernels that are missing. Returns how many are not ready yet,
  /// which is 0 if it `waits`. Throws Unavailable if one cannot be compiled.
  std::size_t prepare(const std::set<std::string>& sources, bool waits);

  /// Of a kernel that is ready.
  [[nodiscard]] const ScreenKernel& operator[](const std::string& source) const {
    return loaded_.at(source);
  }

 private:
  struct Compiling {
    pid_t process;
    std::filesystem::path log;
  };

  [[nodiscard]] std::filesystem::path file_of(const std::string& source) const;
  bool is_ready(const std::string& source);
  void start(const std::string& source);
  void collect();

  Device& device_;
  const Executor& executor_;
  std::filesystem::path folder_;
  std::string program_;
  std::string architecture_;
  std::map<std::string, ScreenKernel> loaded_;  ///< By source, as are the next two.
  std::map<std::string, Compiling> compiling_;
  std::map<std::string, std::string> failures_;
  std::uint64_t started_ = 0;
};

}  // namespace ulpfuzz
