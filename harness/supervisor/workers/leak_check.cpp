#include "harness/supervisor/workers/leak_check.hpp"

#include <algorithm>
#include <cstdlib>

namespace ulpfuzz {
namespace {

/// Smaller changes are lost in the kernel's counting of pages.
constexpr std::int64_t step_bytes = std::int64_t{1} << 20;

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
    // The first run may map buffers that a case in between had given back.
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
  /// A garbage collector or an allocator may let memory grow for a while, but not by much.
  static bool is_enough(int steps, std::int64_t bytes, double seconds) {
    return (steps >= 8 && (bytes >= 64 * step_bytes || seconds >= 5)) ||
           (steps >= 3 && bytes >= 512 * step_bytes);
  }

  /// Repeats the case until memory is a step above `level`.
  std::optional<std::int64_t> climb(std::int64_t level, double patience_seconds) {
    constexpr int largest_batch = 256;
    const Clock::time_point started = Clock::now();
    for (int tries = 0; tries < 2 || seconds_since(started) < patience_seconds; ++tries) {
      const std::optional<std::int64_t> now = repeat(batch_) ? weigh() : std::nullopt;
      if (!now || *now < level - step_bytes) {
        break;
      }
      if (*now >= level + step_bytes) {
        return now;
      }
      batch_ = std::min(2 * batch_, largest_batch);
    }
    return std::nullopt;
  }

  /// What another process takes from a GPU goes on changing while the worker rests, or does not
  /// come back with a new worker.
  bool is_own(std::int64_t start, std::int64_t level, double seconds) {
    const std::optional<std::int64_t> rested =
        pause_for(std::max(seconds, 0.1), deadline_) ? weigh() : std::nullopt;
    if (!rested || std::abs(*rested - level) > (level - start) / 4) {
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
  // A busy neighbour on a GPU can look like a leak by chance, but hardly twice in a row.
  const Repeats first = once();
  return memory == Memory::device && first.lost_bytes ? once() : first;
}

}  // namespace ulpfuzz
