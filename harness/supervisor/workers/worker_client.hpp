// The supervisor's way to a verdict. It sends cases to a worker process, and outlives that process.
//
// A target can crash, hang or poison its CUDA context, so each runs in a worker. While the client
// waits for a reply, it watches the page of memory that it shares with the worker. If the worker
// dies or stalls inside a call of the target, the client makes up the verdict itself, and a new
// worker from the pool takes the next case. A case that ran out of memory is retried once.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "harness/supervisor/workers/loaded_code.hpp"
#include "harness/supervisor/workers/worker_pool.hpp"
#include "reports/model/notices.hpp"

namespace ulpfuzz {

/// A call or a batch that prints more than this floods its output.
inline constexpr std::int64_t flood_bytes = 1 << 20;

class ResourceMonitor;

class WorkerClient {
 public:
  /// Returns false to drop the rest of the cases.
  using OnVerdict = std::function<bool(std::size_t case_number, const Verdict&)>;

  /// Starts a worker. Throws UsageError or Unavailable.
  explicit WorkerClient(WorkerSettings settings);
  WorkerClient(const WorkerClient&) = delete;
  WorkerClient& operator=(const WorkerClient&) = delete;
  ~WorkerClient();

  [[nodiscard]] const Capabilities& capabilities() const { return pool_.capabilities(); }
  [[nodiscard]] const LoadedCode& loaded_code() const { return loaded_code_; }
  [[nodiscard]] LoadedCode& loaded_code() { return loaded_code_; }
  [[nodiscard]] const WorkerSettings& settings() const { return pool_.settings(); }
  [[nodiscard]] double timeout_seconds() const { return settings().timeout_seconds; }

  void set_timeouts(double seconds, double compile_seconds);

  /// Sets a function to call several times a second while a worker is busy.
  void on_tick(std::function<void()> tick) { tick_ = std::move(tick); }

  /// Gives each case a verdict, in order, unless the deadline or an interrupt comes first. A case
  /// that kills the worker or hangs it gets a verdict too, and a new worker takes the rest.
  void run(const TrialOptions& order, std::span<const std::string> cases,
           Clock::time_point deadline, const OnVerdict& on_verdict);

  std::optional<Verdict> run_one(const TrialOptions& order, const std::string& line,
                                 Clock::time_point deadline);

  /// Times targets on one case. The reply is empty if the deadline or an interrupt came first.
  Reply bench_request(const BenchRequest& bench_request, Clock::time_point deadline);

  /// Leaves the device to the active worker: ends the spare, and waits for those that were killed.
  void clear_device() { pool_.clear_device(); }

  /// Leaks, floods, shortages of memory and outages of the device. The list only grows.
  [[nodiscard]] const std::vector<Notice>& notices() const;

  /// Returns a `device_lost` notice if workers still cannot start when the run ends.
  [[nodiscard]] std::optional<Notice> closing_notice();

  // Single messages, with no retry and no monitoring. The test for a leak uses these.

  [[nodiscard]] WorkerPool& pool() { return pool_; }

  /// Returns false if no worker can take the batch.
  bool send(const Batch& batch, Clock::time_point deadline);

  /// Whether replies are still to come.
  [[nodiscard]] bool is_busy() { return awaited_ > 0 && pool_.worker() != nullptr; }

  /// The reply is empty if the work was cancelled or paused, and `retiring` if the worker has gone.
  Reply await_reply(Clock::time_point deadline);

  /// The bytes that the worker has printed during the batch.
  [[nodiscard]] std::int64_t printed() const { return printed_; }

 private:
  /// Tells the worker to end the batch after the case that is running.
  void pause();
  Reply accept(Reply reply);

  WorkerPool pool_;
  std::unique_ptr<ResourceMonitor> monitor_;
  LoadedCode loaded_code_;
  std::function<void()> tick_ = [] {};
  std::set<std::string> ungrouped_;  ///< The targets that have lost a worker in a group of cases.
  std::int64_t awaited_ = 0;
  std::int64_t printed_ = 0;
};

}  // namespace ulpfuzz
