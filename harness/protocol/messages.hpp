// What the supervisor and a worker say to each other. Both are always of the same build.
//
//     supervisor: Setup, then any number of Batch
//     worker:     Greeting, then one Reply for each case
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/target.hpp>
#include <ulpfuzz/verdict.hpp>

namespace ulpfuzz {

struct Setup {
  std::string device = "auto";  ///< `auto`, `cpu`, `cuda` or `cuda:N`
  std::vector<std::string> plugins;
  int jobs = 0;                                  ///< 0 for every core.
  std::int64_t max_memory = 0;                   ///< 0 for most of what the device has free.
  std::map<std::string, std::string> libraries;  ///< The .so of each file that is not Python.
  int wave_width = 32;
  bool unfenced = false;  ///< Frameworks keep their own allocators.
};

struct DeviceInfo {
  std::string id;  ///< `cpu` or `cuda:N`
  std::string name;
  std::int64_t memory = 0;  ///< The bytes that one case may take.
  std::map<std::string, std::string> versions;
  std::string architecture;  ///< Of a GPU, as nvcc names it.
  std::string why_not_cuda;  ///< If `auto` fell back to the cpu device.

  [[nodiscard]] std::string kind() const { return id.substr(0, id.find(':')); }
};

/// What a worker can do.
struct Roster {
  DeviceInfo device;
  std::vector<Signature> signatures;
  std::vector<TargetInfo> targets;
};

struct Greeting {
  Roster roster;
  std::string usage_error;  ///< If either is set, the worker has given up.
  std::string unavailable;
};

/// What to do with each case of a batch.
struct Order {
  std::string target;
  Budget budget;
  std::optional<Errors> records;  ///< See `Standard`.
  bool judge = true;              ///< If not, only faults of the call itself are looked for.
  std::string dump;               ///< A folder for .npy files, if any.
  bool oracle_only =
      false;  ///< The target is not called, and the skip shows inputs and exact values.
};

struct Batch {
  Order order;
  std::vector<std::string> cases;
};

struct Reply {
  std::optional<Verdict> verdict;  ///< None if the case was cancelled; the batch then ends.
  bool retiring = false;           ///< The worker is of no further use, and exits.
  std::string usage_error;         ///< Such as a dump folder that cannot be written.
};

}  // namespace ulpfuzz
