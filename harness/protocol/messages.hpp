// The messages between the supervisor and a worker.
//
//     supervisor: Setup, then any number of Batch
//     worker:     Greeting, then one Reply for each case or benchmark
//
// They travel over a socket (channel.hpp). Both ends are always of the same build, so a message can
// change freely. It only has to stay an aggregate with no base class, for wire.hpp to pack it. A
// worker that hangs or dies sends nothing, so it also keeps its state in a page of shared memory
// (worker_status.hpp).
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
  bool unfenced = false;          ///< Frameworks keep their own allocators.
  std::string oracle = "auto";    ///< `auto`, `cpu` or `device`
  std::string batching = "auto";  ///< `auto`, `on` or `off`
  std::string
      screens_folder;  ///< Where compiled screens are kept. Empty if there is no such place.
  std::string worker_program;  ///< The path of ulpfuzz-worker, which compiles them.
};

struct DeviceInfo {
  std::string id;  ///< `cpu` or `cuda:N`
  std::string name;
  std::int64_t memory = 0;  ///< The bytes that one case may take.
  std::map<std::string, std::string> versions;
  std::string architecture;  ///< A GPU's architecture, such as `sm_90`.
  std::string why_not_cuda;  ///< The reason, if `auto` chose the cpu device.
  double peak_bytes_per_second = 0;
  int jobs = 0;                   ///< The threads that the worker has.
  std::int64_t whole_memory = 0;  ///< The device's total memory, in bytes.
  bool screens = false;           ///< It screens large cases itself.

  [[nodiscard]] std::string kind() const { return id.substr(0, id.find(':')); }
};

/// What a worker can do.
struct Capabilities {
  DeviceInfo device;
  std::vector<Signature> signatures;
  std::vector<TargetInfo> targets;
  std::vector<std::string> loaded_files;  ///< The code that loading the plugins brought in.
  /// For each target of a reference, a twin that runs the reference itself. Its name is the
  /// target's and `reference_run_suffix`. The supervisor moves the twins here from `targets`.
  std::vector<std::string> reference_runs;
};

inline constexpr std::string_view reference_run_suffix = "+reference";

struct Greeting {
  Capabilities capabilities;
  std::string usage_error;  ///< If this or the next is set, the worker could not start.
  std::string unavailable;
};

/// Which memory starts as zeros instead of poison. If a failure disappears when some memory is
/// cleared, the target reads that memory before writing it.
enum class Cleared {
  nothing,
  outputs,  ///< Includes everything that a framework allocates during the call.
  workspace,
  shared,  ///< On the cpu device.
};

/// An output element, by its row-major index.
struct Watched {
  std::string output;
  std::int64_t index = 0;
};

/// Ends the evidence of a failure in a group of cases, if the case then passes alone.
inline constexpr std::string_view only_in_a_group =
    "; that was when several cases ran back to back, and this one passes alone, so the fault is "
    "intermittent or depends on the calls before it";

/// What to do with each case of a batch.
struct TrialOptions {
  std::string target;
  Budget budget;
  /// The worst errors so far. The judge measures exactly only the elements that may exceed them.
  std::optional<Errors> records;
  bool judge = true;  ///< If false, only faults of the call are found, and values are not checked.
  std::string dump;   ///< A folder for .npy files, if any.
  /// The target is not called. The verdict is a skip, whose detail shows inputs and exact values.
  bool oracle_only = false;
  std::uint64_t schedule = 0;  ///< Each value gives the emulated threads another order.
  bool profile = false;  ///< Whether to collect the data for plots; see core/case/profile.hpp.
  Cleared cleared = Cleared::nothing;
  /// If set, the target is called once, nothing is judged, and this element is the verdict's worst.
  std::optional<Watched> watched = {};
  /// The worker only starts to compile the case's screen, and the verdict is a skip.
  bool is_for_later = false;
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
  double seconds = 0;  ///< The time allowed for each target's samples.
};

struct Measurement {
  Verdict verdict;
  Sampling sampling;
};

struct Batch {
  TrialOptions order;
  std::vector<std::string> cases;
  std::optional<BenchRequest> bench_request;  ///< If set, the cases are ignored.
  bool weigh = false;     ///< If set, nothing runs, and the one reply has a complete footprint.
  bool may_group = true;  ///< If not, each case runs alone.
};

/// The memory in use between two cases, in bytes. Readings take time, so most replies lack one or
/// both.
struct Footprint {
  std::optional<std::int64_t> host;         ///< The worker's anonymous resident memory.
  std::optional<std::int64_t> device_free;  ///< Free GPU memory. Other processes affect it too.
};

struct Reply {
  std::optional<Verdict> verdict;  ///< None if the case was cancelled; the batch then ends.
  bool retiring = false;           ///< The worker is of no further use, and exits.
  std::string usage_error;         ///< Such as a dump folder that cannot be written.
  std::optional<Footprint> footprint;
  /// The case was within the memory limit, but that much was not free. The shortage may be the only
  /// reason for the verdict.
  bool short_of_memory = false;
  std::vector<std::string> loaded_files;  ///< The code that was loaded since the last reply.
  /// The worker was lost in a group of so many cases, from this one on. Any of them may be to
  /// blame.
  int group = 0;
  std::string unscreened;  ///< Why the host has judged what the device should have, if it has.

  // The results of a benchmark. Its reply has a verdict only if a failure or a skip ended it early.
  std::vector<Measurement> measurements;  ///< One for each target.
  std::optional<Calibration> calibration;
  /// The target that the verdict is about, counted from 1; 0 for all of them. The supervisor copies
  /// it from `WorkerStatus`.
  int bench_target = 0;
};

}  // namespace ulpfuzz
