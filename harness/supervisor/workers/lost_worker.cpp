#include "harness/supervisor/workers/lost_worker.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <sys/wait.h>

#include "harness/supervisor/workers/shortage.hpp"
#include "harness/supervisor/workers/starting_worker.hpp"

namespace ulpfuzz {
namespace {

/// A call that floods its output spends much of its time waiting for the supervisor to read it.
constexpr double timeouts_for_a_flood = 4;

/// The last line may be what a checking macro printed before it aborted. Earlier lines may come
/// from other cases.
std::string_view last_line(std::string_view output) {
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  return output.substr(output.rfind('\n') + 1);
}

}  // namespace

std::optional<Verdict> hang_verdict(const WorkerSettings& settings, double seconds,
                                    bool may_compile, bool floods) {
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

LostGroup::LostGroup(const Reply& reply, std::size_t first_case, double timeout_seconds)
    : last_case_(first_case + reply.group - 1), seconds_left_(timeout_seconds / 4) {
  if (reply.verdict && reply.verdict->outcome == Outcome::fail && !reply.short_of_memory) {
    failure_ = reply.verdict;
  }
}

void LostGroup::review(std::size_t number, Verdict& verdict) {
  seconds_left_ -= verdict.target_seconds;
  if (failure_ && (verdict.outcome == Outcome::fail ||
                   (failure_->symptom == Symptom::hang && seconds_left_ < 0))) {
    failure_.reset();
  }
  if (failure_ && number == last_case_) {
    verdict = *std::exchange(failure_, std::nullopt);
    verdict.detail += only_in_a_group;
  }
}

Reply reply_of_dead_worker(WorkerProcess& worker, std::int64_t memory_limit) {
  const WorkerStatus& worker_status = worker.worker_status();
  const int status = worker.stop();
  const std::string fate =
      with_output("the process " + describe_status(status), worker.last_output());
  Reply reply{
      .retiring = true, .group = worker_status.group, .bench_target = worker_status.bench_target};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) {
    reply.verdict = Verdict::skip(std::string(worker_stopped), "it was sent SIGTERM");
  } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    reply.verdict = Verdict::skip("the worker was killed",
                                  "the system does that when memory runs out; lower --max-memory");
    reply.short_of_memory = true;
  } else if (worker_status.called_at == 0) {
    reply.verdict = Verdict::skip(std::string(own_fault), "outside the target's call, " + fate);
  } else if (const std::optional<std::string> place = worker_status.place_of_fault()) {
    reply.verdict = Verdict::failure(Symptom::out_of_bounds, "it touched memory " + *place);
  } else {
    reply.verdict = Verdict::failure(Symptom::crash, fate);
    const bool gave_up = WIFEXITED(status) || WTERMSIG(status) == SIGABRT;
    reply.short_of_memory = (gave_up && tells_of_no_memory(last_line(worker.last_output()))) ||
                            worker_status.was_starved(memory_limit);
  }
  return reply;
}

}  // namespace ulpfuzz
