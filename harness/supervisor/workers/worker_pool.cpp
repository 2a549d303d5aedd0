#include "harness/supervisor/workers/worker_pool.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "harness/supervisor/workers/shortage.hpp"

namespace ulpfuzz {
namespace {

/// A run with no time limit gives up once no worker could start for this many timeouts.
constexpr double most_timeouts = 60;
/// The pause between tries doubles. It starts short, since a killed worker soon frees the device.
constexpr double first_pause_seconds = 0.05;
constexpr int most_pause_doublings = 10;
/// A device that comes back is noticed within this time.
constexpr double longest_pause_seconds = 5;
/// Pauses are short enough for this many tries before a case is skipped.
constexpr double fewest_tries_in_a_timeout = 4;

/// A pause looks for Ctrl-C this often.
constexpr double interrupt_poll_seconds = 0.05;

/// A retiring worker may exit in the background only if its buffers take less than the device's
/// memory divided by this. Otherwise the next case may need that memory.
constexpr std::int64_t memory_for_background_exit = 8;
/// Each worker that is still exiting holds a context on the device.
constexpr std::size_t most_leaving_workers = 2;

}  // namespace

bool pause_for(double seconds, Clock::time_point deadline) {
  const Clock::time_point end = std::min(after(Clock::now(), seconds), deadline);
  while (Clock::now() < end && !was_interrupted()) {
    std::this_thread::sleep_until(std::min(end, after(Clock::now(), interrupt_poll_seconds)));
  }
  return Clock::now() < deadline && !was_interrupted();
}

WorkerPool::WorkerPool(WorkerSettings settings) : settings_(std::move(settings)) {
  StartingWorker first(settings_);
  activate(first);
  capabilities_ = first.capabilities();
  std::erase_if(capabilities_.targets, [&](const TargetInfo& target) {
    return target.name.ends_with(reference_run_suffix) &&
           !capabilities_.reference_runs.emplace_back(target.name).empty();
  });
  // Later workers have to use the same device and memory limit as the first.
  settings_.setup.device = capabilities_.device.id;
  settings_.setup.max_memory = capabilities_.device.memory;
}

void WorkerPool::activate(StartingWorker& starting) {
  worker_ = starting.activate(settings_.compile_timeout_seconds);
  ++generation_;
  outage_.reset();
}

bool WorkerPool::ensure_worker(Clock::time_point deadline, const std::function<void()>& tick) {
  std::erase_if(leaving_, [](const auto& worker) { return worker->has_gone(); });
  if (worker_) {
    start_spare();
    return true;
  }
  if (!outage_ && try_to_start()) {
    return true;
  }
  // The device may take only one process, or have room for only one.
  clear_device();
  const double timeout = settings_.timeout_seconds;
  do {
    tick();
    const double pause =
        std::ldexp(first_pause_seconds, std::min(outage_->tries - 1, most_pause_doublings));
    if (!pause_for(std::min({pause, timeout / fewest_tries_in_a_timeout, longest_pause_seconds}),
                   deadline)) {
      return false;
    }
    if (try_to_start()) {
      return true;
    }
  } while (seconds_since(outage_->since) < timeout);
  if (deadline == no_deadline && seconds_since(outage_->since) > most_timeouts * timeout) {
    throw Unavailable(fmt::format("no worker could start for {:.0f} s: {}",
                                  seconds_since(outage_->since), outage_->why));
  }
  return false;
}

bool WorkerPool::try_once_more() {
  clear_device();
  try {
    return try_to_start();
  } catch (const UsageError&) {
    return false;
  }
}

bool WorkerPool::try_to_start() {
  const bool was_spare = spare_ != nullptr;
  std::string why;
  try {
    const std::unique_ptr<StartingWorker> starting =
        was_spare ? std::move(spare_) : std::make_unique<StartingWorker>(settings_);
    // Two Python workers can import their plugins in parallel, so the next spare starts now. A
    // native spare starts later, since creating its context would hold up the first case.
    if (std::ranges::any_of(settings_.setup.plugins, needs_python)) {
      start_spare();
    }
    activate(*starting);
    return true;
  } catch (const Unavailable& error) {
    why = error.what();
  } catch (const UsageError& error) {
    // The plugins have loaded before, so this may be due to a spare worker or to lack of memory. In
    // those cases it counts as an outage, and is retried.
    if (!keeps_spare_ && !tells_of_no_memory(error.what())) {
      throw;
    }
    why = error.what();
  }
  outage_ =
      outage_ ? Outage{outage_->since, why, outage_->tries + 1} : Outage{Clock::now(), why, 1};
  return false;
}

void WorkerPool::start_spare() {
  if (keeps_spare_ && !spare_) {
    try {
      spare_ = std::make_unique<StartingWorker>(settings_);
    } catch (const Unavailable&) {
      keeps_spare_ = false;
    }
  }
}

void WorkerPool::poll_start() {
  if (spare_) {
    spare_->poll_start();
  }
}

void WorkerPool::stop_worker() { worker_.reset(); }

void WorkerPool::replace_worker() {
  stop_worker();
  keeps_spare_ = true;
}

void WorkerPool::retire_worker() {
  const WorkerStatus& worker_status = worker_->worker_status();
  std::int64_t bytes = 0;
  for (int i = 0; i < std::clamp<int>(worker_status.buffer_count, 0, worker_status.buffers.size());
       ++i) {
    bytes += worker_status.buffers.at(i).bytes;
  }
  if (bytes < capabilities_.device.memory / memory_for_background_exit) {
    leaving_.resize(std::min<std::size_t>(leaving_.size(), most_leaving_workers - 1));
    worker_->kill();
    leaving_.insert(leaving_.begin(), std::move(worker_));
  }
  replace_worker();
}

void WorkerPool::clear_device() {
  keeps_spare_ = false;
  spare_.reset();
  leaving_.clear();
}

void WorkerPool::wait_for_other_workers() {
  poll_start();
  if (!spare_ || !spare_->is_ready()) {
    clear_device();
  }
  leaving_.clear();
}

}  // namespace ulpfuzz
