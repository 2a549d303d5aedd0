#include "harness/supervisor/runner.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <sys/wait.h>

#include <ulpfuzz/errors.hpp>

#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// However short --compile-timeout is.
constexpr double least_start_seconds = 60;
/// How long a cancelled worker gets to stop by itself, which saves starting another.
constexpr double grace_seconds = 0.5;

/// How long the supervisor has watched the current call. Time for which it was itself suspended,
/// by Ctrl-Z or a job scheduler, is not the target's.
class CallStopwatch {
 public:
  double read(const Flight& flight) {
    constexpr double longest_tick = 0.1;
    const Clock::rep call = flight.called_at;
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

std::string with_output(std::string text, std::string_view output, std::size_t longest = 1500) {
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  if (!output.empty()) {
    text += fmt::format("{}it last printed: {}", text.find('\n') == std::string::npos ? "; " : "\n",
                        output.substr(output.size() - std::min(longest, output.size())));
  }
  return text;
}

/// Interrupts a worker that has not greeted. Gives the traceback, if it was importing a plugin.
std::string where_it_was(WorkerProcess& worker) {
  constexpr double patience_seconds = 3;
  worker.interrupt();
  for (const Clock::time_point start = Clock::now();
       seconds_since(start) < patience_seconds && worker.wait();) {
    if (const std::optional<Greeting> greeting = worker.channel().take<Greeting>()) {
      return "\n" + greeting->usage_error;
    }
  }
  return "";
}

}  // namespace

Runner::Runner(Settings settings) : settings_(std::move(settings)), roster_(start_worker()) {
  // Later workers must not choose otherwise.
  settings_.setup.device = roster_.device.id;
  settings_.setup.max_memory = roster_.device.memory;
}

Roster Runner::start_worker() {
  auto worker = std::make_unique<WorkerProcess>(
      std::ranges::any_of(settings_.setup.plugins, needs_python), settings_.echo);
  worker->channel().send(settings_.setup);
  const Clock::time_point start = Clock::now();
  std::optional<Greeting> greeting;
  while (!(greeting = worker->channel().take<Greeting>())) {
    if (was_interrupted()) {
      where_it_was(*worker);
      throw Unavailable("interrupted");
    }
    const double limit = worker->flight().loading > 0 ? settings_.compile_timeout_seconds : 0;
    const bool timed_out = seconds_since(start) > std::max(limit, least_start_seconds);
    if (timed_out || !worker->wait()) {
      fail_to_start(*worker, timed_out);
    }
  }
  if (!greeting->usage_error.empty()) {
    worker->stop();
    throw UsageError(with_output(greeting->usage_error, worker->last_output(), std::string::npos));
  }
  if (!greeting->unavailable.empty()) {
    throw Unavailable(greeting->unavailable);
  }
  worker_ = std::move(worker);
  return greeting->roster;
}

void Runner::fail_to_start(WorkerProcess& worker, bool timed_out) const {
  const int loading = worker.flight().loading;
  const std::string place = timed_out ? where_it_was(worker) : "";
  const std::string fate = describe_status(worker.stop());
  if (loading < 1 || loading > std::ssize(settings_.setup.plugins)) {
    throw Unavailable(
        with_output(fmt::format("the worker {} while it started and opened the device",
                                timed_out ? "hung" : fate),
                    worker.last_output()));
  }
  throw UsageError(with_output(
      fmt::format(
          "plugin {}: {}", settings_.setup.plugins[loading - 1],
          timed_out
              ? "loading it takes too long; if it is only slow, raise --compile-timeout" + place
              : "while it was loaded, the process " + fate),
      worker.last_output()));
}

std::optional<Verdict> Runner::hang(double seconds_in_call, bool may_compile) const {
  const double limit =
      std::max(settings_.timeout_seconds, may_compile ? settings_.compile_timeout_seconds : 0);
  if (seconds_in_call <= limit) {
    return std::nullopt;
  }
  return Verdict::failure(
      Symptom::hang,
      fmt::format("the call was still running after {:g} s; if it is only slow, raise {}", limit,
                  may_compile ? "--compile-timeout" : "--timeout, or declare that it compiles"));
}

void Runner::run(const Order& order, std::span<const std::string> cases, Clock::time_point deadline,
                 const OnVerdict& on_verdict) {
  std::size_t next = 0;
  while (next < cases.size() && Clock::now() < deadline && !was_interrupted()) {
    const bool fresh = !worker_;
    const std::size_t first = next;
    send({order, {cases.begin() + std::int64_t(next), cases.end()}});
    while (worker_ && next < cases.size()) {
      const std::optional<Verdict> verdict = await_reply(deadline).verdict;
      if (!verdict) {
        return;
      }
      // An earlier target may have damaged the worker, so the case gets a new one to itself.
      if (!worker_ && verdict->reason == own_fault && !(fresh && next == first)) {
        break;
      }
      if (!on_verdict(next++, *verdict)) {
        worker_.reset();
        return;
      }
    }
  }
}

std::optional<Verdict> Runner::run_one(const Order& order, const std::string& line,
                                       Clock::time_point deadline) {
  std::optional<Verdict> result;
  run(order, {&line, 1}, deadline, [&](std::size_t, const Verdict& verdict) {
    result = verdict;
    return true;
  });
  return result;
}

Reply Runner::race(const Race& race, Clock::time_point deadline) {
  if (Clock::now() >= deadline || was_interrupted()) {
    return {};
  }
  send({.race = race});
  return await_reply(deadline);
}

void Runner::send(const Batch& batch) {
  if (!worker_) {
    start_worker();
  }
  worker_->flight().cancelled = false;
  worker_->forget_output();
  worker_->channel().send(batch);
}

Reply Runner::await_reply(Clock::time_point deadline) {
  std::optional<Clock::time_point> cancelled_at;
  CallStopwatch stopwatch;
  while (true) {
    if (std::optional<Reply> reply = worker_->channel().take<Reply>()) {
      reply->entrant = worker_->flight().entrant;
      if (reply->retiring) {
        worker_.reset();
      }
      if (!reply->usage_error.empty()) {
        throw UsageError(reply->usage_error);
      }
      return std::move(*reply);
    }
    tick_();
    // Read first: by the time that the flag falls, a stretch with its own clock has begun.
    const bool may_compile = worker_->flight().may_compile;
    const double seconds_in_call = stopwatch.read(worker_->flight());
    if (Clock::now() >= deadline || was_interrupted()) {
      worker_->flight().cancelled = true;
      cancelled_at = cancelled_at.value_or(Clock::now());
    }
    // The deadline waits for a call of the target, or one that hangs would go unnoticed.
    const bool waits = worker_->flight().called_at != 0 && !was_interrupted();
    if (cancelled_at && !waits && seconds_since(*cancelled_at) > grace_seconds) {
      worker_.reset();
      return {};
    }
    if (std::optional<Verdict> verdict = hang(seconds_in_call, may_compile)) {
      const int entrant = worker_->flight().entrant;
      worker_.reset();
      return {.verdict = std::move(verdict), .entrant = entrant};
    }
    if (!worker_->wait()) {
      const int entrant = worker_->flight().entrant;
      return {.verdict = post_mortem(), .entrant = entrant};
    }
  }
}

Verdict Runner::post_mortem() {
  const std::unique_ptr<WorkerProcess> worker = std::move(worker_);
  const int status = worker->stop();
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    return Verdict::skip("the worker was killed",
                         "the system does that when memory runs out; lower --max-memory");
  }
  const std::string fate =
      with_output("the process " + describe_status(status), worker->last_output());
  if (worker->flight().called_at == 0) {
    return Verdict::skip(std::string(own_fault), "outside the target's call, " + fate);
  }
  if (const std::optional<std::string> place = worker->flight().place_of_fault()) {
    return Verdict::failure(Symptom::out_of_bounds, "it touched memory " + *place);
  }
  return Verdict::failure(Symptom::crash, fate);
}

}  // namespace ulpfuzz
