#include "harness/supervisor/courier.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <sys/wait.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/interrupt.hpp"
#include "harness/supervisor/shortage.hpp"

namespace ulpfuzz {
namespace {

/// How long a cancelled worker gets to stop by itself, which saves starting another.
constexpr double grace_seconds = 0.5;
/// A call that floods its output spends much of its time waiting to be heard.
constexpr double timeouts_for_a_flood = 4;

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

/// Such as what a checking macro prints before it aborts. Earlier lines may be of other cases.
std::string_view last_line(std::string_view output) {
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  return output.substr(output.rfind('\n') + 1);
}

}  // namespace

bool Courier::send(const Batch& batch, Clock::time_point deadline) {
  awaited_ = 0;
  printed_ = 0;
  if (!crew_.staff(deadline, tick_)) {
    return false;
  }
  WorkerProcess& worker = *crew_.worker();
  worker.flight().cancelled = false;
  worker.flight().pausing = false;
  worker.forget_output();
  worker.channel().send(batch);
  awaited_ = std::max<std::int64_t>(std::ssize(batch.cases), 1);
  return true;
}

void Courier::pause() {
  if (is_busy()) {
    crew_.worker()->flight().pausing = true;
  }
}

Reply Courier::await_reply(Clock::time_point deadline) {
  WorkerProcess& worker = *crew_.worker();
  Flight& flight = worker.flight();
  const std::int64_t printed_before = worker.printed();
  std::optional<Clock::time_point> cancelled_at;
  CallStopwatch stopwatch;
  while (true) {
    if (std::optional<Reply> reply = worker.channel().take<Reply>()) {
      return accept(std::move(*reply));
    }
    tick_();
    crew_.tend();
    printed_ = worker.printed();
    // Read first: by the time that the flag falls, a stretch with its own clock has begun.
    const bool may_compile = flight.may_compile;
    const double seconds_in_call = stopwatch.read(flight);
    if (Clock::now() >= deadline || was_interrupted()) {
      flight.cancelled = true;
      cancelled_at = cancelled_at.value_or(Clock::now());
    }
    // The deadline waits for a call of the target, or one that hangs would go unnoticed.
    const bool waits = flight.called_at != 0 && !was_interrupted();
    if (cancelled_at && !waits && seconds_since(*cancelled_at) > grace_seconds) {
      crew_.dismiss();
      return {};
    }
    if (auto verdict =
            hang(seconds_in_call, may_compile, printed_ - printed_before > flood_bytes)) {
      Reply reply{.verdict = std::move(verdict), .retiring = true, .entrant = flight.entrant};
      crew_.lose();
      return reply;
    }
    if (!worker.wait()) {
      return post_mortem();
    }
  }
}

Reply Courier::accept(Reply reply) {
  WorkerProcess& worker = *crew_.worker();
  awaited_ = reply.verdict ? awaited_ - 1 : 0;
  if (awaited_ == 0) {
    worker.drain_output();  // Or the next target would seem to have printed it.
  }
  printed_ = worker.printed();
  reply.entrant = worker.flight().entrant;
  if (reply.retiring) {
    crew_.let_go();
  } else if (awaited_ > 0) {
    crew_.start_spare();
  }
  if (!reply.usage_error.empty()) {
    throw UsageError(reply.usage_error);
  }
  reply.short_of_memory |= reply.verdict && is_for_want_of_memory(*reply.verdict);
  return reply;
}

std::optional<Verdict> Courier::hang(double seconds, bool may_compile, bool floods) {
  const Runner::Settings& settings = crew_.settings();
  const double limit = std::max(settings.timeout_seconds * (floods ? timeouts_for_a_flood : 1),
                                may_compile ? settings.compile_timeout_seconds : 0);
  if (seconds <= limit) {
    return std::nullopt;
  }
  return Verdict::failure(
      Symptom::hang,
      fmt::format("the call was still running{} after {:g} s; if it is only slow, raise {}",
                  floods ? ", and flooding its output," : "", limit,
                  may_compile ? "--compile-timeout" : "--timeout, or declare that it compiles"));
}

Reply Courier::post_mortem() {
  WorkerProcess& worker = *crew_.worker();
  const Flight& flight = worker.flight();
  const int status = worker.stop();
  const std::string fate =
      with_output("the process " + describe_status(status), worker.last_output());
  Reply reply{.retiring = true, .entrant = flight.entrant};
  // A job scheduler signals the worker too, and perhaps first.
  if (was_interrupted()) {
    crew_.dismiss();
    return {};
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) {
    reply.verdict = Verdict::skip(std::string(worker_stopped), "it was sent SIGTERM");
  } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    reply.verdict = Verdict::skip("the worker was killed",
                                  "the system does that when memory runs out; lower --max-memory");
    reply.short_of_memory = true;
  } else if (flight.called_at == 0) {
    reply.verdict = Verdict::skip(std::string(own_fault), "outside the target's call, " + fate);
  } else if (const std::optional<std::string> place = flight.place_of_fault()) {
    reply.verdict = Verdict::failure(Symptom::out_of_bounds, "it touched memory " + *place);
  } else {
    reply.verdict = Verdict::failure(Symptom::crash, fate);
    const bool gave_up = WIFEXITED(status) || WTERMSIG(status) == SIGABRT;
    reply.short_of_memory = (gave_up && tells_of_no_memory(last_line(worker.last_output()))) ||
                            flight.was_starved(crew_.roster().device.memory);
  }
  crew_.lose();
  return reply;
}

}  // namespace ulpfuzz
