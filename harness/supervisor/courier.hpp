// Takes work to the worker on duty and brings back its replies, or a verdict on its end.
#pragma once

#include "harness/supervisor/crew.hpp"

namespace ulpfuzz {

/// A call or a batch that prints more than this floods its output.
inline constexpr std::int64_t flood_bytes = 1 << 20;

/// The reason for a skip if something else than the supervisor ended the worker.
inline constexpr std::string_view worker_stopped = "the worker was stopped";

class Courier {
 public:
  explicit Courier(Runner::Settings settings) : crew_(std::move(settings)) {}

  [[nodiscard]] Crew& crew() { return crew_; }
  void on_tick(std::function<void()> tick) { tick_ = std::move(tick); }

  /// False if there is no worker to take it.
  bool send(const Batch& batch, Clock::time_point deadline);

  /// Whether replies are still to come.
  [[nodiscard]] bool is_busy() { return awaited_ > 0 && crew_.worker() != nullptr; }

  /// Empty if the work was cancelled or paused. It is `retiring` if the worker has gone.
  Reply await_reply(Clock::time_point deadline);

  /// Has the batch end with the case that is under way.
  void pause();

  /// The bytes that the worker has printed during the batch.
  [[nodiscard]] std::int64_t printed() const { return printed_; }

 private:
  Reply accept(Reply reply);
  [[nodiscard]] std::optional<Verdict> hang(double seconds, bool may_compile, bool floods);
  Reply post_mortem();

  Crew crew_;
  std::function<void()> tick_ = [] {};
  std::int64_t awaited_ = 0;
  std::int64_t printed_ = 0;
};

}  // namespace ulpfuzz
