// Gets verdicts from a worker, and outlives it.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "harness/supervisor/loaded_code.hpp"
#include "harness/supervisor/options.hpp"
#include "harness/supervisor/worker_process.hpp"
#include "reports/notices.hpp"

namespace ulpfuzz {

inline constexpr Clock::time_point no_deadline = Clock::time_point::max();

inline Clock::time_point after(Clock::time_point start, double seconds) {
  return start +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

class Conduct;
class Courier;

class Runner {
 public:
  struct Settings {
    Setup setup;
    double timeout_seconds = default_timeout_seconds;
    double compile_timeout_seconds = default_compile_timeout(timeout_seconds);
    bool echo = false;  ///< Show what targets print.
  };

  /// Gives false to drop the rest of the cases.
  using OnVerdict = std::function<bool(std::size_t case_number, const Verdict&)>;

  /// Starts a worker. Throws UsageError or Unavailable.
  explicit Runner(Settings settings);
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  ~Runner();

  [[nodiscard]] const Roster& roster() const;
  [[nodiscard]] const LoadedCode& loaded_code() const { return loaded_code_; }
  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] double timeout_seconds() const { return settings().timeout_seconds; }

  void set_timeouts(double seconds, double compile_seconds);

  /// Is called several times a second while a worker is busy.
  void on_tick(std::function<void()> tick);

  /// Gives each case a verdict, in order, unless the deadline or an interrupt comes first. A case
  /// that kills the worker or hangs it gets a verdict too, and a new worker takes the rest.
  void run(const Order& order, std::span<const std::string> cases, Clock::time_point deadline,
           const OnVerdict& on_verdict);

  std::optional<Verdict> run_one(const Order& order, const std::string& line,
                                 Clock::time_point deadline);

  /// The reply is empty if the deadline or an interrupt came first.
  Reply race(const Race& race, Clock::time_point deadline);

  /// Leaves the device to the worker on duty: ends the spare, and waits for those that were killed.
  void clear_device();

  /// What has been seen of targets and the device besides verdicts. The list only grows.
  [[nodiscard]] const std::vector<Notice>& notices() const;

  /// For a run that ends now: that it has no verdict, if no worker can start any more.
  [[nodiscard]] std::optional<Notice> closing_notice() const;

 private:
  std::unique_ptr<Courier> courier_;
  std::unique_ptr<Conduct> conduct_;
  LoadedCode loaded_code_;
};

}  // namespace ulpfuzz
