// Keeps one worker active. It replaces a worker that has died, keeps a spare started once that has
// happened, and retries while another process holds the device.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/supervisor/workers/starting_worker.hpp"

namespace ulpfuzz {

class WorkerPool {
 public:
  /// A time in which no worker could start.
  struct Outage {
    Clock::time_point since;
    std::string why;
    int tries = 0;
  };

  /// Starts a worker. Throws UsageError or Unavailable.
  explicit WorkerPool(WorkerSettings settings);

  [[nodiscard]] const Capabilities& capabilities() const { return capabilities_; }
  [[nodiscard]] WorkerSettings& settings() { return settings_; }
  [[nodiscard]] const WorkerSettings& settings() const { return settings_; }

  /// Returns the active worker, or null.
  [[nodiscard]] WorkerProcess* worker() { return worker_.get(); }
  /// How many workers have been active so far.
  [[nodiscard]] std::int64_t generation() const { return generation_; }
  [[nodiscard]] const std::optional<Outage>& outage() const { return outage_; }

  /// Starts a worker unless one is active. Returns false if none could start by the deadline, or
  /// within one timeout of the start of the outage. With no deadline, it finally throws
  /// Unavailable.
  bool ensure_worker(Clock::time_point deadline, const std::function<void()>& tick);

  /// Stops all other workers and tries to start one. Returns whether that ended the outage.
  bool try_once_more();

  /// Starts a spare worker, if one is wanted and there is none.
  void start_spare();

  /// Reads the spare worker's messages, so that its start does not stall.
  void poll_start();

  /// Stops the active worker, and waits until it has gone.
  void stop_worker();

  /// Stops a crashed or hung worker, and keeps a spare running from now on.
  void replace_worker();

  /// As `replace_worker` for an idle worker, but without waiting: tearing down a context is slow.
  void retire_worker();

  /// Stops every worker but the active one. No spare is kept until another worker dies.
  void clear_device();

  /// Waits until no other worker is taking memory or giving it back.
  void wait_for_other_workers();

 private:
  void activate(StartingWorker& starting);
  bool try_to_start();

  WorkerSettings settings_;
  Capabilities capabilities_;
  std::unique_ptr<WorkerProcess> worker_;
  std::unique_ptr<StartingWorker> spare_;
  std::vector<std::unique_ptr<WorkerProcess>> leaving_;  ///< Killed, but perhaps not gone yet.
  bool keeps_spare_ = false;
  std::int64_t generation_ = 0;
  std::optional<Outage> outage_;
};

/// Sleeps, unless an interrupt or the deadline comes first. Returns false if either did.
bool pause_for(double seconds, Clock::time_point deadline);

}  // namespace ulpfuzz
