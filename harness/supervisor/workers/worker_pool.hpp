// Keeps a worker on duty: replaces it, has a spare ready, and sits out a device that is taken.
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

  /// Null if none is on duty.
  [[nodiscard]] WorkerProcess* worker() { return worker_.get(); }
  /// How many have been on duty.
  [[nodiscard]] std::int64_t generation() const { return generation_; }
  [[nodiscard]] const std::optional<Outage>& outage() const { return outage_; }

  /// Puts a worker on duty, if none is. False if none could start by the deadline, or within a
  /// timeout of the outage's start. Without a deadline, throws Unavailable in the end.
  bool staff(Clock::time_point deadline, const std::function<void()>& tick);

  /// Ends an outage, if a worker can start now with no other on the device.
  bool try_once_more();

  /// If one is to be kept, and there is none.
  void start_spare();

  /// Lets the spare go on with its start.
  void tend();

  /// Ends the worker on duty, and waits until it has gone.
  void dismiss();

  /// The same, for one whose fate others may share: from now on a spare is kept.
  void lose();

  /// The same without the wait, for one that is idle. Tearing down a context is slow.
  void let_go();

  /// Leaves the device to the worker on duty. No spare is kept until the next is lost.
  void clear_device();

  /// Waits until no other worker is taking memory or giving it back.
  void settle();

 private:
  void enlist(StartingWorker& starting);
  bool try_to_start();

  WorkerSettings settings_;
  Capabilities capabilities_;
  std::unique_ptr<WorkerProcess> worker_;
  std::unique_ptr<StartingWorker> spare_;
  std::vector<std::unique_ptr<WorkerProcess>> leaving_;
  bool keeps_spare_ = false;
  std::int64_t generation_ = 0;
  std::optional<Outage> outage_;
};

/// Sleeps, unless an interrupt or the deadline comes first. False if one did.
bool pause_for(double seconds, Clock::time_point deadline);

}  // namespace ulpfuzz
