#include "harness/supervisor/workers/starting_worker.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// A worker gets this long to start, however short --compile-timeout is.
constexpr double least_start_seconds = 60;
/// The time that an interrupted import gets to clean up and print its traceback.
constexpr double interrupt_patience_seconds = 3;

}  // namespace

std::string with_output(std::string text, std::string_view output, std::size_t longest) {
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  if (!output.empty()) {
    text += fmt::format("{}it last printed: {}", text.find('\n') == std::string::npos ? "; " : "\n",
                        output.substr(output.size() - std::min(longest, output.size())));
  }
  return text;
}

StartingWorker::StartingWorker(const WorkerSettings& settings)
    : plugins_(settings.setup.plugins),
      worker_(std::make_unique<WorkerProcess>(std::ranges::any_of(plugins_, needs_python),
                                              settings.echo)) {
  worker_->channel().send(settings.setup);
}

// An import that is killed outright may leave a lock file, and the next import would wait for that
// lock forever. So the worker is interrupted first.
StartingWorker::~StartingWorker() {
  if (worker_ && worker_->worker_status().loading > 0 && !worker_->has_gone()) {
    worker_->interrupt();
    for (const Clock::time_point start = Clock::now();
         seconds_since(start) < interrupt_patience_seconds &&
         worker_->worker_status().loading > 0 && worker_->wait();) {
    }
  }
}

void StartingWorker::poll_start() {
  if (!greeting_ && worker_->wait(0)) {
    greeting_ = worker_->channel().take<Greeting>();
  }
}

std::unique_ptr<WorkerProcess> StartingWorker::activate(double compile_timeout_seconds) {
  const Clock::time_point start = Clock::now();
  while (!greeting_) {
    if (was_interrupted()) {
      throw Unavailable("interrupted");
    }
    const double limit = worker_->worker_status().loading > 0 ? compile_timeout_seconds : 0;
    const bool timed_out = seconds_since(start) > std::max(limit, least_start_seconds);
    if (timed_out || !worker_->wait()) {
      fail(timed_out);
    }
    greeting_ = worker_->channel().take<Greeting>();
  }
  if (!greeting_->usage_error.empty()) {
    worker_->stop();
    throw UsageError(
        with_output(greeting_->usage_error, worker_->last_output(), std::string::npos));
  }
  if (!greeting_->unavailable.empty()) {
    throw Unavailable(greeting_->unavailable);
  }
  if (worker_->has_gone()) {
    fail(false);
  }
  worker_->drain_output();
  return std::move(worker_);
}

/// Interrupts the worker. Returns its traceback if it was importing a plugin.
std::string StartingWorker::where_it_was() {
  worker_->interrupt();
  for (const Clock::time_point start = Clock::now();
       seconds_since(start) < interrupt_patience_seconds && worker_->wait();) {
    if (const std::optional<Greeting> greeting = worker_->channel().take<Greeting>()) {
      return "\n" + greeting->usage_error;
    }
  }
  return "";
}

void StartingWorker::fail(bool timed_out) {
  const int loading = worker_->worker_status().loading;
  const std::string place = timed_out ? where_it_was() : "";
  const std::string fate = describe_status(worker_->stop());
  if (loading < 1 || loading > std::ssize(plugins_)) {
    throw Unavailable(
        with_output(fmt::format("the worker {} while it started and opened the device",
                                timed_out ? "hung" : fate),
                    worker_->last_output()));
  }
  throw UsageError(with_output(
      fmt::format(
          "plugin {}: {}", plugins_[loading - 1],
          timed_out
              ? "loading it takes too long; if it is only slow, raise --compile-timeout" + place
              : "while it was loaded, the process " + fate),
      worker_->last_output()));
}

}  // namespace ulpfuzz
