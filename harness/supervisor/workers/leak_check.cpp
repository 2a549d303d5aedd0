#include "harness/supervisor/workers/leak_check.hpp"

#include <algorithm>
#include <cstdlib>

namespace ulpfuzz {
namespace {

/// Smaller changes are lost in the kernel's counting of pages.
constexpr std::int64_t step_bytes = std::int64_t{1} << 20;

/// A garbage collector or an allocator may let memory grow for a while, but not by much. So a leak
/// has to rise this many times, and either add up to `leak_bytes` or last for `slow_leak_seconds`.
constexpr int leak_steps = 8;
constexpr std::int64_t leak_bytes = 64 * step_bytes;
constexpr double slow_leak_seconds = 5;
/// A fast leak is accepted after fewer steps, before the check itself runs out of memory.
constexpr int fast_leak_steps = 3;
constexpr std::int64_t fast_leak_bytes = 512 * step_bytes;

/// Batches double until a step shows. This limit keeps one batch from overrunning the patience.
constexpr int most_repeats_in_a_batch = 256;
/// A slow case can use up the patience in one batch, and one batch may fit in an allocator's slack.
constexpr int fewest_batches = 2;

/// The worker idles for as long as the growth took, but long enough for other processes to show.
constexpr double least_idle_seconds = 0.1;
/// While the worker idles, memory use may drift by the growth divided by this.
constexpr std::int64_t growth_for_drift = 4;

class LeakCheck {
 public:
  LeakCheck(WorkerClient& client, const TrialOptions& order, const std::string& line, Memory memory,
            Clock::time_point deadline)
      : client_(client),
        order_{.target = order.target, .budget = order.budget, .judge = false},
        line_(line),
        memory_(memory),
        deadline_(deadline) {}

  std::optional<std::int64_t> run(double patience_seconds) {
    if (memory_ == Memory::device) {
      client_.pool().wait_for_other_workers();
    }
    // The first run does not count, since it may map buffers that a later case had released.
    const std::optional<std::int64_t> start = repeat(1) ? weigh() : std::nullopt;
    if (!start) {
      return std::nullopt;
    }
    const Clock::time_point started = Clock::now();
    std::int64_t level = *start;
    for (int steps = 0; !is_enough(steps, level - *start, seconds_since(started)); ++steps) {
      const std::optional<std::int64_t> higher = climb(level, patience_seconds);
      if (!higher) {
        return std::nullopt;
      }
      level = *higher;
    }
    if (memory_ == Memory::device && !is_own(*start, level, seconds_since(started))) {
      return std::nullopt;
    }
    return (level - *start) / (runs_ - 1);
  }

  [[nodiscard]] const std::optional<Verdict>& failure() const { return failure_; }

 private:
  static bool is_enough(int steps, std::int64_t bytes, double seconds) {
    return (steps >= leak_steps && (bytes >= leak_bytes || seconds >= slow_leak_seconds)) ||
           (steps >= fast_leak_steps && bytes >= fast_leak_bytes);
  }

  /// Repeats the case until memory is a step above `level`.
  std::optional<std::int64_t> climb(std::int64_t level, double patience_seconds) {
    const Clock::time_point started = Clock::now();
    for (int tries = 0; tries < fewest_batches || seconds_since(started) < patience_seconds;
         ++tries) {
      const std::optional<std::int64_t> now = repeat(batch_) ? weigh() : std::nullopt;
      if (!now || *now < level - step_bytes) {
        break;
      }
      if (*now >= level + step_bytes) {
        return now;
      }
      batch_ = std::min(2 * batch_, most_repeats_in_a_batch);
    }
    return std::nullopt;
  }

  /// Whether the growth on a GPU is this worker's. Another process's memory would keep changing
  /// while the worker idles, or would still be in use after the worker is replaced.
  bool is_own(std::int64_t start, std::int64_t level, double seconds) {
    const std::optional<std::int64_t> rested =
        pause_for(std::max(seconds, least_idle_seconds), deadline_) ? weigh() : std::nullopt;
    if (!rested || std::abs(*rested - level) > (level - start) / growth_for_drift) {
      return false;
    }
    client_.pool().stop_worker();
    const std::optional<std::int64_t> fresh = weigh();
    return fresh && *fresh <= start;
  }

  bool repeat(int times) {
    bool passed =
        client_.send({order_, std::vector<std::string>(std::size_t(times), line_)}, deadline_);
    while (client_.is_busy()) {
      const Reply reply = client_.await_reply(deadline_);
      if (!failure_ && reply.verdict && reply.verdict->outcome == Outcome::fail &&
          !reply.short_of_memory) {
        failure_ = reply.verdict;
      }
      passed = passed && reply.verdict && !reply.retiring && !reply.short_of_memory && !failure_;
    }
    runs_ += times;
    return passed;
  }

  std::optional<std::int64_t> weigh() {
    const std::optional<Footprint> footprint = client_.send({.weigh = true}, deadline_)
                                                   ? client_.await_reply(deadline_).footprint
                                                   : std::nullopt;
    return footprint ? level_of(*footprint, memory_) : std::nullopt;
  }

  WorkerClient& client_;
  TrialOptions order_;
  const std::string& line_;
  Memory memory_;
  Clock::time_point deadline_;
  std::optional<Verdict> failure_;
  int batch_ = 1;
  std::int64_t runs_ = 0;
};

}  // namespace

std::optional<std::int64_t> level_of(const Footprint& footprint, Memory memory) {
  if (memory == Memory::host) {
    return footprint.host;
  }
  return footprint.device_free ? std::optional(-*footprint.device_free) : std::nullopt;
}

Repeats check_for_leak(WorkerClient& client, const TrialOptions& order, const std::string& line,
                       Memory memory, double patience_seconds, Clock::time_point deadline) {
  const auto once = [&]() -> Repeats {
    LeakCheck check(client, order, line, memory, deadline);
    const std::optional<std::int64_t> lost_bytes = check.run(patience_seconds);
    return {lost_bytes, check.failure()};
  };
  // Another process on the GPU can look like a leak by chance, but hardly twice in a row.
  const Repeats first = once();
  return memory == Memory::device && first.lost_bytes ? once() : first;
}

}  // namespace ulpfuzz
