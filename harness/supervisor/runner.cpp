#include "harness/supervisor/runner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/conduct.hpp"
#include "harness/supervisor/interrupt.hpp"

#include "harness/supervisor/cuda_messages.hpp"

namespace ulpfuzz {
namespace {

/// Time for another process's brief need of memory to pass.
constexpr double retry_pause_seconds = 0.1;

bool is_over(Clock::time_point deadline) { return Clock::now() >= deadline || was_interrupted(); }

/// For work that no worker could take.
Verdict skip_in_outage(const Crew::Outage& outage, Conduct& conduct) {
  conduct.note(
      {.kind = "outage", .text = "cases were skipped while no worker could start: " + outage.why});
  return Verdict::skip("no worker could start", outage.why);
}

/// Returns the reply's verdict, with a failure for want of memory made a skip. A case that fits and
/// is still not judged gets a notice, which leaves a gate with no verdict.
Verdict settled(Reply reply, const std::string& target, const std::string& line, Conduct& conduct) {
  Verdict& verdict = reply.verdict.value();
  if (verdict.outcome == Outcome::fail && verdict.fact == Fact::none) {
    verdict.fact = fact_in_message(verdict);
  }
  if (verdict.outcome == Outcome::skipped && verdict.reason == worker_stopped) {
    conduct.note(
        {.kind = "outage", .text = fmt::format("'{}' was skipped: {}", line, worker_stopped)});
  }
  if (!reply.short_of_memory || verdict.outcome == Outcome::pass) {
    return std::move(verdict);
  }
  conduct.note(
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

/// Whether a race has a failure that would be settled as a skip.
bool has_doubtful_failure(const Reply& reply) {
  return (reply.short_of_memory && reply.verdict && reply.verdict->outcome == Outcome::fail) ||
         std::ranges::any_of(reply.measurements, is_for_want_of_memory, &Measurement::verdict);
}

}  // namespace

Runner::Runner(Settings settings)
    : courier_(std::make_unique<Courier>(std::move(settings))),
      conduct_(std::make_unique<Conduct>(*courier_)),
      loaded_code_(roster().loaded_files) {}

Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

const Roster& Runner::roster() const { return courier_->crew().roster(); }

const Runner::Settings& Runner::settings() const { return courier_->crew().settings(); }

void Runner::set_timeouts(double seconds, double compile_seconds) {
  courier_->crew().settings().timeout_seconds = seconds;
  courier_->crew().settings().compile_timeout_seconds = compile_seconds;
}

void Runner::on_tick(std::function<void()> tick) { courier_->on_tick(std::move(tick)); }

void Runner::run(const Order& order, std::span<const std::string> cases, Clock::time_point deadline,
                 const OnVerdict& on_verdict) {
  Crew& crew = courier_->crew();
  std::size_t next = 0;
  std::optional<std::size_t> retried;
  for (bool goes_on = true; goes_on && next < cases.size() && !is_over(deadline);) {
    const std::size_t first = next;
    if (!courier_->send({order, {cases.begin() + std::int64_t(next), cases.end()}}, deadline)) {
      goes_on = !is_over(deadline) && on_verdict(next++, skip_in_outage(*crew.outage(), *conduct_));
      continue;
    }
    while (goes_on && courier_->is_busy()) {
      Reply reply = courier_->await_reply(deadline);
      loaded_code_.add(reply.loaded_files);
      if (!reply.verdict) {
        break;
      }
      blame_impossible_request(reply, cases[next], crew.roster());
      if (retried == next) {
        conduct_->retries().learn(order.target, reply);
      } else if (conduct_->retries().grants(order.target, reply)) {
        retried = next;
        crew.dismiss();
        crew.clear_device();
        pause_for(reply.short_of_memory ? retry_pause_seconds : 0, deadline);
        break;
      }
      if (conduct_->observe(order.target, cases[next], reply)) {
        courier_->pause();
      }
      goes_on = on_verdict(next, settled(std::move(reply), order.target, cases[next], *conduct_));
      ++next;
    }
    if (courier_->is_busy()) {
      crew.dismiss();
    }
    conduct_->review(order, std::int64_t(next - first), deadline);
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
  Reply reply;
  for (const bool is_retry : {false, true}) {
    if (is_retry) {
      courier_->crew().dismiss();
      pause_for(retry_pause_seconds, deadline);
    }
    if (is_over(deadline)) {
      return {};
    }
    clear_device();
    if (!courier_->send({.race = race}, deadline)) {
      return is_over(deadline) ? Reply{}
                               : Reply{skip_in_outage(*courier_->crew().outage(), *conduct_)};
    }
    reply = courier_->await_reply(deadline);
    if (!has_doubtful_failure(reply)) {
      break;
    }
  }
  conduct_->observe("", race.line, reply);
  conduct_->review({}, 1, deadline);
  const auto target_of = [&](std::size_t place) {
    return place < race.entrants.size() ? race.entrants[place].target : "a benchmark";
  };
  if (reply.verdict) {
    reply.verdict = settled(reply, target_of(reply.entrant - 1), race.line, *conduct_);
  }
  for (std::size_t i = 0; i < reply.measurements.size(); ++i) {
    Verdict& verdict = reply.measurements[i].verdict;
    Reply alone{.verdict = verdict,
                .short_of_memory = is_for_want_of_memory(verdict) || verdict.reason == no_room};
    blame_impossible_request(alone, race.line, roster());
    verdict = settled(std::move(alone), target_of(i), race.line, *conduct_);
  }
  return reply;
}

void Runner::clear_device() { courier_->crew().clear_device(); }

const std::vector<Notice>& Runner::notices() const { return conduct_->notices(); }

std::optional<Notice> Runner::closing_notice() const {
  const std::optional<Crew::Outage>& outage = courier_->crew().outage();
  if (!outage || was_interrupted() || courier_->crew().try_once_more()) {
    return std::nullopt;
  }
  return Notice{.level = Level::no_verdict,
                .kind = "device_lost",
                .text = fmt::format("no worker could start for the last {:.0f} s: {}",
                                    seconds_since(outage->since), outage->why)};
}

}  // namespace ulpfuzz
