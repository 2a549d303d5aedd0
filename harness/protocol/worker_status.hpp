// A page of memory that a worker shares with the supervisor.
//
// The worker writes down what it is doing: loading a plugin, or calling a target on certain
// buffers. If the worker hangs or dies, the supervisor reads the page to decide whether the target
// is to blame, and which buffer it overran. The supervisor writes to the page too, to stop a batch.
// Unlike a message, a write costs no system call, so the page is updated around every call.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace ulpfuzz {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Unmapped addresses on either side of a buffer. An index of 32 bits reaches 32 GiB at most. A GPU
/// that has too few addresses gets narrower fences.
inline constexpr std::int64_t fence_bytes = std::int64_t{64} << 30;

struct WorkerStatus {
  struct Buffer {
    std::array<char, 32> name;
    std::int64_t address;
    std::int64_t bytes;
  };

  /// When the target was called, which tells one call from the next; 0 outside a call.
  std::atomic<Clock::rep> called_at;
  /// The call may compile or autotune, so the longer `--compile-timeout` applies.
  std::atomic<bool> may_compile;
  /// Which plugin is being loaded, counted from 1; 0 for none.
  std::atomic<int> loading;
  /// Which target of a benchmark has its turn, counted from 1; 0 for none.
  std::atomic<int> bench_target;
  /// How many cases are running together, from the next one that has no reply on; 0 for one alone.
  std::atomic<int> group;
  /// Set by the supervisor, to end the batch at the next chance.
  std::atomic<bool> cancelled;
  /// Set by the supervisor, to end the batch once the case under way has its verdict.
  std::atomic<bool> pausing;
  /// The GPU's free bytes at the last reading, and at least 1. It is 0 on the cpu device.
  std::atomic<std::int64_t> device_free;
  /// The address of a segmentation fault. The worker's signal handler sets it.
  std::atomic<std::int64_t> fault_address;
  std::atomic<int> buffer_count;
  std::array<Buffer, 16> buffers;

  void note_buffer(std::string_view name, const void* address, std::int64_t bytes);

  /// Where the fault lies, if it is in a buffer's fence: "16 bytes past the end of out".
  [[nodiscard]] std::optional<std::string> place_of_fault() const;

  /// Whether the GPU had almost no free memory besides the call's buffers, as when another process
  /// has taken it. Libraries then fail with errors that do not mention memory. `limit` is the most
  /// bytes that a case may take.
  [[nodiscard]] bool was_starved(std::int64_t limit) const;
};

struct Unmap {
  void operator()(WorkerStatus* worker_status) const;
};

/// Resizes the file to hold the status, and maps it. A new status is all zeros.
std::unique_ptr<WorkerStatus, Unmap> map_worker_status(int descriptor);

}  // namespace ulpfuzz
