// A worker that is still opening the device and loading the plugins. It is ready once it has sent
// its greeting, which says what it can run.
#pragma once

#include <memory>

#include "harness/supervisor/workers/worker_process.hpp"
#include "harness/supervisor/workers/worker_settings.hpp"

namespace ulpfuzz {

class StartingWorker {
 public:
  /// Returns at once, while the worker opens the device and loads the plugins.
  explicit StartingWorker(const WorkerSettings& settings);
  StartingWorker(const StartingWorker&) = delete;
  StartingWorker& operator=(const StartingWorker&) = delete;
  ~StartingWorker();

  /// Reads the worker's messages and output, so that it does not block on a full pipe.
  void poll_start();

  /// Whether the worker has sent its greeting, and now waits for work.
  [[nodiscard]] bool is_ready() const { return greeting_.has_value(); }

  /// Waits for the greeting, and hands the worker over. Throws UsageError or Unavailable.
  std::unique_ptr<WorkerProcess> activate(double compile_timeout_seconds);

  /// Valid after `activate`.
  [[nodiscard]] const Capabilities& capabilities() const { return greeting_.value().capabilities; }

 private:
  std::string where_it_was();
  [[noreturn]] void fail(bool timed_out);

  std::vector<std::string> plugins_;
  std::unique_ptr<WorkerProcess> worker_;
  std::optional<Greeting> greeting_;
};

/// Returns the text, followed by the end of what a worker printed.
std::string with_output(std::string text, std::string_view output, std::size_t longest = 1500);

}  // namespace ulpfuzz
