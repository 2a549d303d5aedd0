// What the supervisor and a worker say to each other. Both are always of the same build.
//
//     supervisor: Setup, then any number of Batch
//     worker:     Greeting, then one Reply for each case or benchmark
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/case/target.hpp"
#include "core/case/verdict.hpp"
#include "reports/model/benchmarks.hpp"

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
  double peak_bytes_per_second = 0;
  int jobs = 0;                   ///< The threads that the worker has.
  std::int64_t whole_memory = 0;  ///< In bytes, free or not.

  [[nodiscard]] std::string kind() const { return id.substr(0, id.find(':')); }
};

/// What a worker can do.
struct Capabilities {
  DeviceInfo device;
  std::vector<Signature> signatures;
  std::vector<TargetInfo> targets;
  std::vector<std::string> loaded_files;  ///< The code that loading the plugins brought in.
};

struct Greeting {
  Capabilities capabilities;
  std::string usage_error;  ///< If either is set, the worker has given up.
  std::string unavailable;
};

/// Memory that starts as zeros instead of poison, to tell what a target reads before it writes.
enum class Cleared {
  nothing,
  outputs,  ///< And all else that a framework allocates during the call.
  workspace,
  shared,  ///< On the cpu device.
};

/// What to do with each case of a batch.
struct TrialOptions {
  std::string target;
  Budget budget;
  std::optional<Errors> records;  ///< See `Standard`.
  bool judge = true;              ///< If not, only faults of the call itself are looked for.
  std::string dump;               ///< A folder for .npy files, if any.
  bool oracle_only =
      false;  ///< The target is not called, and the skip shows inputs and exact values.
  std::uint64_t schedule = 0;  ///< Each gives the emulated threads another order.
  bool profile = false;        ///< See `Standard`.
  Cleared cleared = Cleared::nothing;
};

struct BenchTarget {
  std::string target;
  std::string variant;
  Budget budget;
  bool judge = true;
};

/// Targets that are timed in turn on one case. With no targets, the device is calibrated.
struct BenchRequest {
  std::string line;
  std::vector<BenchTarget> bench_targets;
  double seconds = 0;  ///< For the samples of each.
};

struct Measurement {
  Verdict verdict;
  Sampling sampling;
};

struct Batch {
  TrialOptions order;
  std::vector<std::string> cases;
  std::optional<BenchRequest> bench_request;  ///< Instead of the cases.
  bool weigh = false;  ///< Instead of either, one reply with a whole footprint.
};

/// The memory in use between two cases, in bytes. Each is read only as often as costs next to
/// nothing.
struct Footprint {
  std::optional<std::int64_t> host;         ///< The worker's resident memory that is of no file.
  std::optional<std::int64_t> device_free;  ///< Of a GPU, which other processes use too.
};

struct Reply {
  std::optional<Verdict> verdict;  ///< None if the case was cancelled; the batch then ends.
  bool retiring = false;           ///< The worker is of no further use, and exits.
  std::string usage_error;         ///< Such as a dump folder that cannot be written.
  std::optional<Footprint> footprint;
  /// The verdict may be no more than a sign that memory which the case may use was not free.
  bool short_of_memory = false;
  std::vector<std::string> loaded_files;  ///< The code that was loaded since the last reply.

  // Of a benchmark, which has a verdict only if that ended it.
  std::vector<Measurement> measurements;  ///< One for each target.
  std::optional<Calibration> calibration;
  int bench_target = 0;  ///< Whose that verdict is, from the status page; 0 if it is for all.
};

}  // namespace ulpfuzz
