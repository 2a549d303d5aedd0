#include "harness/supervisor/pacing.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "generators/cases/reshape.hpp"

namespace ulpfuzz {
namespace {

constexpr std::array<std::int64_t, 3> pilot_sizes = {1 << 17, 1 << 21, 1 << 26};

struct Timing {
  double elements = 0;
  double target_seconds = 0;
  double total_seconds = 0;
};

/// In proportion, or faster than that if the last two sizes were. Short times are mostly noise,
/// and say nothing of the growth.
double forecast(const Timing& before, const Timing& last, double elements) {
  constexpr double measurable_seconds = 0.05;
  double power = 1;
  if (before.target_seconds > 0 && last.target_seconds > measurable_seconds) {
    power = std::log(last.target_seconds / before.target_seconds) /
            std::log(last.elements / before.elements);
  }
  return last.target_seconds * std::pow(elements / last.elements, std::clamp(power, 1.0, 2.0));
}

/// The worker has the last word, but a case that plainly cannot fit needs no pilots.
std::optional<Verdict> want_of_room(const DeviceInfo& device, const Case& test) {
  const std::int64_t bytes = storage_bytes(test);
  return bytes > device.memory ? std::optional(Verdict::too_large(bytes, device.memory))
                               : std::nullopt;
}

}  // namespace

Errors unbeatable_records() {
  constexpr double most = std::numeric_limits<double>::infinity();
  return {most, most, most, most, most};
}

bool needs_pacing(const Case& test) { return largest_operand(test) > 2 * pilot_sizes[1]; }

std::optional<Obstacle> pace(Runner& runner, const Subject& subject, const Case& test,
                             Clock::time_point deadline) {
  if (std::optional<Verdict> skip = want_of_room(runner.roster().device, test)) {
    return Obstacle{test, *skip};
  }
  const Order order{subject.target->name, subject.budget, unbeatable_records()};
  const auto elements = static_cast<double>(largest_operand(test));
  // Half the timeout, since a forecast that is a little low would make a slow call a hang.
  const double limit = runner.timeout_seconds() / 2;
  Timing before;
  Timing last;
  const auto overruns = [&](double size) {
    return last.elements > 0 && forecast(before, last, size) > limit;
  };

  for (const std::int64_t size : pilot_sizes) {
    if (2 * size > largest_operand(test) || overruns(static_cast<double>(size))) {
      break;
    }
    const Case pilot = scaled_down(test, *subject.signature, subject.target->domain, size);
    if (!is_runnable(pilot, *subject.signature, *subject.target)) {
      continue;
    }
    const auto verdict = runner.run_one(order, to_line(pilot, *subject.signature), deadline);
    if (verdict && verdict->outcome == Outcome::fail && verdict->symptom == Symptom::hang) {
      return Obstacle{pilot, *verdict};
    }
    // Other failures are left to the ordinary cases: the big one may have a fault of its own.
    if (verdict && verdict->target_seconds > 0) {
      before = std::exchange(last, {static_cast<double>(largest_operand(pilot)),
                                    verdict->target_seconds, verdict->total_seconds});
    }
  }

  if (overruns(elements)) {
    return Obstacle{test,
                    Verdict::skip(std::string(too_slow),
                                  fmt::format("a call would take about {:.3g} s; raise --timeout "
                                              "to twice that to run it",
                                              forecast(before, last, elements)))};
  }
  const double total = last.elements > 0 ? last.total_seconds * elements / last.elements : 0;
  if (deadline != no_deadline && total > -seconds_since(deadline)) {
    return Obstacle{test, Verdict::skip(std::string(out_of_time),
                                        fmt::format("it would take about {:.3g} s", total))};
  }
  return std::nullopt;
}

}  // namespace ulpfuzz
