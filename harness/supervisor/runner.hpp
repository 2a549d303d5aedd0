// Gets verdicts from a worker, and outlives it.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "harness/supervisor/options.hpp"
#include "harness/supervisor/worker_process.hpp"

namespace ulpfuzz {

inline constexpr Clock::time_point no_deadline = Clock::time_point::max();

inline Clock::time_point after(Clock::time_point start, double seconds) {
  return start +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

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

  [[nodiscard]] const Roster& roster() const { return roster_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] double timeout_seconds() const { return settings_.timeout_seconds; }

  void set_timeouts(double seconds, double compile_seconds) {
    settings_.timeout_seconds = seconds;
    settings_.compile_timeout_seconds = compile_seconds;
  }

  /// Is called several times a second while a worker is busy.
  void on_tick(std::function<void()> tick) { tick_ = std::move(tick); }

  /// Gives each case a verdict, in order, unless the deadline or an interrupt comes first. A case
  /// that kills the worker or hangs it gets a verdict too, and a new worker takes the rest.
  void run(const Order& order, std::span<const std::string> cases, Clock::time_point deadline,
           const OnVerdict& on_verdict);

  std::optional<Verdict> run_one(const Order& order, const std::string& line,
                                 Clock::time_point deadline);

  /// The reply is empty if the deadline or an interrupt came first.
  Reply race(const Race& race, Clock::time_point deadline);

 private:
  Roster start_worker();
  [[noreturn]] void fail_to_start(WorkerProcess& worker, bool timed_out) const;
  [[nodiscard]] std::optional<Verdict> hang(double seconds_in_call, bool may_compile) const;

  void send(const Batch& batch);
  /// Empty if the work was cancelled. The worker may be gone afterwards.
  Reply await_reply(Clock::time_point deadline);
  Verdict post_mortem();

  Settings settings_;
  std::unique_ptr<WorkerProcess> worker_;
  Roster roster_;
  std::function<void()> tick_ = [] {};
};

}  // namespace ulpfuzz
