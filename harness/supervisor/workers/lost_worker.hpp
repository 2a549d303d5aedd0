// The verdict on a case whose worker never replied, because it hung or died.
#pragma once

#include "harness/supervisor/workers/worker_process.hpp"
#include "harness/supervisor/workers/worker_settings.hpp"

namespace ulpfuzz {

/// The reason for a skip if something other than the supervisor ended the worker.
inline constexpr std::string_view worker_stopped = "the worker was stopped";

/// Returns a `hang` if a call that has run for `seconds` is past its timeout.
std::optional<Verdict> hang_verdict(const WorkerSettings& settings, double seconds,
                                    bool may_compile, bool floods);

/// Reaps a worker that has died. The target is blamed only if the worker was inside its call.
/// `memory_limit` is what a case may take.
Reply reply_of_dead_worker(WorkerProcess& worker, std::int64_t memory_limit);

/// A group of cases in which a worker was lost. Its cases run again one by one. If all of them then
/// pass, their sequence is the fault, and the last of them gets the blame.
class LostGroup {
 public:
  LostGroup() = default;
  LostGroup(const Reply& reply, std::size_t first_case, double timeout_seconds);

  /// Call it with each case's verdict, in order.
  void review(std::size_t number, Verdict& verdict);

 private:
  std::optional<Verdict> failure_;
  std::size_t last_case_ = 0;
  double seconds_left_ = 0;  ///< If the calls take longer than this together, a hang was none.
};

}  // namespace ulpfuzz
