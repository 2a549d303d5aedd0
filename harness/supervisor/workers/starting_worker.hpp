// A worker from its start until it has greeted.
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

  /// Takes in what it has said and printed, so that it does not wait to be heard.
  void tend();

  /// Whether it has greeted, and so does nothing more until it gets work.
  [[nodiscard]] bool is_idle() const { return greeting_.has_value(); }

  /// Waits for the greeting, and hands the worker over. Throws UsageError or Unavailable.
  std::unique_ptr<WorkerProcess> enlist(double compile_timeout_seconds);

  /// Once it is enlisted.
  [[nodiscard]] const Capabilities& capabilities() const { return greeting_.value().capabilities; }

 private:
  std::string where_it_was();
  [[noreturn]] void fail(bool timed_out);

  std::vector<std::string> plugins_;
  std::unique_ptr<WorkerProcess> worker_;
  std::optional<Greeting> greeting_;
};

/// The text, and then the end of what a worker printed.
std::string with_output(std::string text, std::string_view output, std::size_t longest = 1500);

}  // namespace ulpfuzz
