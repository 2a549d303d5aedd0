#include "harness/supervisor/workers/worker_client.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "harness/supervisor/workers/cuda_messages.hpp"
#include "harness/supervisor/workers/lost_worker.hpp"
#include "harness/supervisor/workers/resource_monitor.hpp"

namespace ulpfuzz {
namespace {

/// Time for another process's brief need of memory to pass.
constexpr double retry_pause_seconds = 0.1;

/// How long a cancelled worker gets to stop by itself, which saves starting another.
constexpr double grace_seconds = 0.5;

/// How long the supervisor has watched the current call. Time for which it was itself suspended,
/// by Ctrl-Z or a job scheduler, is not the target's.
class CallStopwatch {
 public:
  double read(const WorkerStatus& worker_status) {
    // The supervisor looks every 50 ms, so a longer gap means that it was not running.
    constexpr double longest_tick = 0.1;
    const Clock::rep call = worker_status.called_at;
    const double tick =
        std::min(seconds_since(std::exchange(last_read_, Clock::now())), longest_tick);
    seconds_ = call != 0 && call == call_ ? seconds_ + tick : 0;
    call_ = call;
    return seconds_;
  }

 private:
  Clock::time_point last_read_ = Clock::now();
  Clock::rep call_ = 0;
  double seconds_ = 0;
};

bool is_over(Clock::time_point deadline) { return Clock::now() >= deadline || was_interrupted(); }

/// Returns the skip for a case that could not run because no worker could start.
Verdict skip_in_outage(const WorkerPool::Outage& outage, ResourceMonitor& monitor) {
  monitor.note(
      {.kind = "outage", .text = "cases were skipped while no worker could start: " + outage.why});
  return Verdict::skip("no worker could start", outage.why);
}

/// Returns the reply's verdict, with a failure for lack of memory made a skip. A case that fits and
/// is still not judged gets a notice, which leaves a gate with no verdict.
Verdict final_verdict(Reply reply, const std::string& target, const std::string& line,
                      ResourceMonitor& monitor) {
  Verdict& verdict = reply.verdict.value();
  if (verdict.outcome == Outcome::fail && verdict.fact == Fact::none) {
    verdict.fact = fact_in_message(verdict);
  }
  if (verdict.outcome == Outcome::skipped && verdict.reason == worker_stopped) {
    monitor.note(
        {.kind = "outage", .text = fmt::format("'{}' was skipped: {}", line, worker_stopped)});
  }
  if (!reply.short_of_memory || verdict.outcome == Outcome::pass) {
    return std::move(verdict);
  }
  monitor.note(
      {.kind = "short_of_memory",
       .target = target,
       .text = fmt::format("{} ran out of memory on '{}', so that case is a skip; if there "
                           "was room, it is a fault: {}",
                           target, line, verdict.detail.substr(0, verdict.detail.find('\n')))});
  return verdict.outcome == Outcome::skipped
             ? std::move(verdict)
             : Verdict::skip(std::string(no_room),
                             "memory was short when it failed: " + verdict.detail);
}

/// Whether a benchmark failed in a way that may only mean that it ran out of memory.
bool has_doubtful_failure(const Reply& reply) {
  return (reply.short_of_memory && reply.verdict && reply.verdict->outcome == Outcome::fail) ||
         std::ranges::any_of(reply.measurements, is_for_want_of_memory, &Measurement::verdict);
}

}  // namespace

WorkerClient::WorkerClient(WorkerSettings settings)
    : pool_(std::move(settings)),
      monitor_(std::make_unique<ResourceMonitor>(*this)),
      loaded_code_(capabilities().loaded_files) {}

WorkerClient::~WorkerClient() = default;

void WorkerClient::set_timeouts(double seconds, double compile_seconds) {
  pool_.settings().timeout_seconds = seconds;
  pool_.settings().compile_timeout_seconds = compile_seconds;
}

void WorkerClient::run(const TrialOptions& order, std::span<const std::string> cases,
                       Clock::time_point deadline, const OnVerdict& on_verdict) {
  std::size_t next = 0;
  std::optional<std::size_t> retried;
  LostGroup lost;
  for (bool goes_on = true; goes_on && next < cases.size() && !is_over(deadline);) {
    const std::size_t first = next;
    if (!send({.order = order,
               .cases = {cases.begin() + std::int64_t(next), cases.end()},
               .may_group = !ungrouped_.contains(order.target)},
              deadline)) {
      goes_on =
          !is_over(deadline) && on_verdict(next++, skip_in_outage(*pool_.outage(), *monitor_));
      continue;
    }
    while (goes_on && is_busy()) {
      Reply reply = await_reply(deadline);
      loaded_code_.add(reply, order.target, cases[next]);
      if (!reply.verdict) {
        break;
      }
      if (reply.group > 0) {
        ungrouped_.insert(order.target);
        lost = LostGroup(reply, next, timeout_seconds());
        break;
      }
      if (!reply.unscreened.empty()) {
        monitor_->note({.kind = "host_screen",
                        .text = "the host has judged large cases alone, which is slow, and samples "
                                "large products: " +
                                reply.unscreened});
      }
      lost.review(next, *reply.verdict);
      blame_impossible_request(reply, cases[next], pool_.capabilities());
      if (retried == next) {
        monitor_->retries().learn(order.target, reply);
      } else if (monitor_->retries().grants(order.target, reply)) {
        retried = next;
        pool_.stop_worker();
        pool_.clear_device();
        pause_for(reply.short_of_memory ? retry_pause_seconds : 0, deadline);
        break;
      }
      if (monitor_->observe(order.target, cases[next], reply)) {
        pause();
      }
      goes_on =
          on_verdict(next, final_verdict(std::move(reply), order.target, cases[next], *monitor_));
      ++next;
    }
    if (is_busy()) {
      pool_.stop_worker();
    }
    monitor_->review(order, std::int64_t(next - first), deadline);
  }
}

std::optional<Verdict> WorkerClient::run_one(const TrialOptions& order, const std::string& line,
                                             Clock::time_point deadline) {
  std::optional<Verdict> result;
  run(order, {&line, 1}, deadline, [&](std::size_t, const Verdict& verdict) {
    result = verdict;
    return true;
  });
  return result;
}

Reply WorkerClient::bench_request(const BenchRequest& bench_request, Clock::time_point deadline) {
  Reply reply;
  for (const bool is_retry : {false, true}) {
    if (is_retry) {
      pool_.stop_worker();
      pause_for(retry_pause_seconds, deadline);
    }
    if (is_over(deadline)) {
      return {};
    }
    clear_device();
    if (!send({.bench_request = bench_request}, deadline)) {
      return is_over(deadline) ? Reply{} : Reply{skip_in_outage(*pool_.outage(), *monitor_)};
    }
    reply = await_reply(deadline);
    if (!has_doubtful_failure(reply)) {
      break;
    }
  }
  monitor_->observe("", bench_request.line, reply);
  monitor_->review({}, 1, deadline);
  const auto target_of = [&](std::size_t place) {
    return place < bench_request.bench_targets.size() ? bench_request.bench_targets[place].target
                                                      : "a benchmark";
  };
  if (reply.verdict) {
    reply.verdict =
        final_verdict(reply, target_of(reply.bench_target - 1), bench_request.line, *monitor_);
  }
  for (std::size_t i = 0; i < reply.measurements.size(); ++i) {
    Verdict& verdict = reply.measurements[i].verdict;
    Reply alone{.verdict = verdict,
                .short_of_memory = is_for_want_of_memory(verdict) || verdict.reason == no_room};
    blame_impossible_request(alone, bench_request.line, capabilities());
    verdict = final_verdict(std::move(alone), target_of(i), bench_request.line, *monitor_);
  }
  return reply;
}

const std::vector<Notice>& WorkerClient::notices() const { return monitor_->notices(); }

std::optional<Notice> WorkerClient::closing_notice() {
  const std::optional<WorkerPool::Outage>& outage = pool_.outage();
  if (!outage || was_interrupted() || pool_.try_once_more()) {
    return std::nullopt;
  }
  return Notice{.level = Level::no_verdict,
                .kind = "device_lost",
                .text = fmt::format("no worker could start for the last {:.0f} s: {}",
                                    seconds_since(outage->since), outage->why)};
}

bool WorkerClient::send(const Batch& batch, Clock::time_point deadline) {
  awaited_ = 0;
  printed_ = 0;
  if (!pool_.ensure_worker(deadline, tick_)) {
    return false;
  }
  WorkerProcess& worker = *pool_.worker();
  worker.worker_status().cancelled = false;
  worker.worker_status().pausing = false;
  worker.forget_output();
  worker.channel().send(batch);
  awaited_ = std::max<std::int64_t>(std::ssize(batch.cases), 1);
  return true;
}

void WorkerClient::pause() {
  if (is_busy()) {
    pool_.worker()->worker_status().pausing = true;
  }
}

Reply WorkerClient::await_reply(Clock::time_point deadline) {
  WorkerProcess& worker = *pool_.worker();
  WorkerStatus& worker_status = worker.worker_status();
  const std::int64_t printed_before = worker.printed();
  std::optional<Clock::time_point> cancelled_at;
  CallStopwatch stopwatch;
  while (true) {
    if (std::optional<Reply> reply = worker.channel().take<Reply>()) {
      return accept(std::move(*reply));
    }
    tick_();
    pool_.poll_start();
    printed_ = worker.printed();
    // Read the flag before the stopwatch. The worker restarts the call's clock before it clears the
    // flag, so time spent compiling is never held to the shorter timeout.
    const bool may_compile = worker_status.may_compile;
    const double seconds_in_call = stopwatch.read(worker_status);
    if (Clock::now() >= deadline || was_interrupted()) {
      worker_status.cancelled = true;
      cancelled_at = cancelled_at.value_or(Clock::now());
    }
    // A call of the target may run past the deadline. Otherwise a hang would go unnoticed.
    const bool waits = worker_status.called_at != 0 && !was_interrupted();
    if (cancelled_at && !waits && seconds_since(*cancelled_at) > grace_seconds) {
      pool_.stop_worker();
      return {};
    }
    if (auto verdict = hang_verdict(settings(), seconds_in_call, may_compile,
                                    printed_ - printed_before > flood_bytes)) {
      Reply reply{.verdict = std::move(verdict),
                  .retiring = true,
                  .group = worker_status.group,
                  .bench_target = worker_status.bench_target};
      pool_.replace_worker();
      return reply;
    }
    if (!worker.wait()) {
      Reply reply = reply_of_dead_worker(worker, capabilities().device.memory);
      // A job scheduler signals the worker too, and perhaps first.
      if (was_interrupted()) {
        pool_.stop_worker();
        return {};
      }
      pool_.replace_worker();
      return reply;
    }
  }
}

Reply WorkerClient::accept(Reply reply) {
  WorkerProcess& worker = *pool_.worker();
  awaited_ = reply.verdict ? awaited_ - 1 : 0;
  if (awaited_ == 0) {
    worker.drain_output();  // Otherwise the next target would be charged for this output.
  }
  printed_ = worker.printed();
  reply.bench_target = worker.worker_status().bench_target;
  if (reply.retiring) {
    pool_.retire_worker();
  } else if (awaited_ > 0) {
    pool_.start_spare();
  }
  if (!reply.usage_error.empty()) {
    throw UsageError(reply.usage_error);
  }
  reply.short_of_memory |= reply.verdict && is_for_want_of_memory(*reply.verdict);
  return reply;
}

}  // namespace ulpfuzz
