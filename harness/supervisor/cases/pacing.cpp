#include "harness/supervisor/cases/pacing.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

/// A case up to this effort is quick enough to run without pilots. The limit for emulated kernels
/// is far lower, since one that gives a block to each element takes 100 microseconds for each.
constexpr std::int64_t most_unpaced_effort = 1 << 22;
constexpr std::int64_t most_unpaced_emulated_effort = 1 << 15;

/// A pilot is worth running only if the case is at least this many times its size.
constexpr std::int64_t least_ratio_to_pilot = 2;
/// A pilot is left out if its own forecast is above this share of the timeout.
constexpr double most_timeouts_for_a_pilot = 0.5;

/// Each size is 16 or 32 times the last, so the largest pilot takes nearly all of the pilots' time.
/// Only emulated kernels need the smallest.
std::span<const std::int64_t> pilot_sizes(const TargetInfo& target) {
  static constexpr std::array<std::int64_t, 4> sizes = {1 << 12, 1 << 17, 1 << 21, 1 << 26};
  return std::span(sizes).subspan(target.wave_width == 0 ? 1 : 0);
}

constexpr const char* too_slow = "too slow";
/// A busy machine slows a call several times over, so a call that is known to be long gets this
/// many times its forecast before it is a hang.
constexpr double forecast_margin = 8;

/// What the pilots of one case have shown.
class Forecast {
 public:
  void add(std::int64_t elements, const Verdict& verdict) {
    before_ = std::exchange(last_, {static_cast<double>(elements), verdict.target_seconds,
                                    verdict.total_seconds - verdict.warm_up_seconds});
  }

  /// Extrapolates from the last pilot. The time grows at least linearly, and up to quadratically if
  /// it grew that fast between the last two pilots.
  [[nodiscard]] double call_seconds(std::int64_t elements) const {
    // A shorter time is mostly noise, and says nothing about the growth.
    constexpr double measurable_seconds = 0.05;
    double power = 1;
    if (before_.call_seconds > 0 && last_.call_seconds > measurable_seconds) {
      power = std::log(last_.call_seconds / before_.call_seconds) /
              std::log(last_.elements / before_.elements);
    }
    return last_.call_seconds *
           std::pow(static_cast<double>(elements) / last_.elements, std::clamp(power, 1.0, 2.0));
  }

  [[nodiscard]] double total_seconds(std::int64_t elements) const {
    return last_.total_seconds * static_cast<double>(elements) / last_.elements;
  }

 private:
  struct Timing {
    double elements = 1;
    double call_seconds = 0;
    double total_seconds = 0;
  };

  Timing before_;
  Timing last_;
};

bool failed(const std::optional<Verdict>& verdict) {
  return verdict && verdict->outcome == Outcome::fail;
}

/// Returns a skip if a call would be too slow, or if the case would not finish by the deadline.
std::optional<Verdict> obstacle(const Forecast& forecast, std::int64_t elements,
                                std::int64_t judged, double longest_call,
                                Clock::time_point deadline) {
  if (const double call = forecast.call_seconds(elements); call > longest_call) {
    return Verdict::skip(
        too_slow,
        fmt::format("a call would take about {:.3g} s; raise --timeout to twice that to run it",
                    call));
  }
  if (const double total = forecast.total_seconds(judged);
      deadline != no_deadline && total > -seconds_since(deadline)) {
    return Verdict::skip(std::string(out_of_time),
                         fmt::format("it would take about {:.3g} s", total));
  }
  return std::nullopt;
}

}  // namespace

Errors unbeatable_records() {
  constexpr double most = std::numeric_limits<double>::infinity();
  return {most, most, most, most, most};
}

bool needs_pacing(const Case& test, const TargetDtype& subject) {
  return effort_of(test, *subject.signature) >
         (subject.target->wave_width == 0 ? most_unpaced_effort : most_unpaced_emulated_effort);
}

Paced run_if_it_can_finish(WorkerClient& client, const TargetDtype& subject,
                           const TrialOptions& order, const Case& test, Clock::time_point deadline,
                           double most_timeouts, std::optional<double> most_seconds) {
  // The worker has the last word on room, but a case that plainly cannot fit needs no pilots.
  if (const std::int64_t room = client.capabilities().device.memory; storage_bytes(test) > room) {
    return {Verdict::too_large(storage_bytes(test), room)};
  }
  // A case that takes over half of the memory may need the rest for its workspace and for what a
  // framework allocates. So the spare worker has to go.
  if (storage_bytes(test) > client.capabilities().device.memory / 2) {
    client.clear_device();
  }
  const Signature& signature = *subject.signature;
  const std::int64_t elements = effort_of(test, signature);
  TrialOptions unconfirmed = order;
  unconfirmed.records = unbeatable_records();
  unconfirmed.dump.clear();
  Forecast forecast;
  Paced paced;
  for (const std::int64_t size : pilot_sizes(*subject.target)) {
    if (!needs_pacing(test, subject) || least_ratio_to_pilot * size > elements ||
        obstacle(forecast, size, size, most_timeouts_for_a_pilot * client.timeout_seconds(),
                 deadline)) {
      break;
    }
    const Case pilot = scaled_down(test, signature, *subject.target, size);
    // The shapes of a reference may be fixed.
    if (least_ratio_to_pilot * effort_of(pilot, signature) > elements) {
      break;
    }
    const auto verdict = is_runnable(pilot, signature, *subject.target)
                             ? client.run_one(unconfirmed, to_line(pilot, signature), deadline)
                             : std::nullopt;
    if (failed(verdict) && verdict->symptom == Symptom::hang) {
      return {Verdict::skip(too_slow, "a smaller case of its shape hung"), {{pilot, *verdict}}};
    }
    // Any other failure does not stop the big case, which may have a fault of its own.
    if (failed(verdict) && !paced.failed_pilot) {
      paced.failed_pilot = {pilot, *verdict};
    }
    if (verdict && verdict->target_seconds > 0) {
      forecast.add(effort_of(pilot, signature), *verdict);
    }
  }
  paced.verdict = obstacle(forecast, elements, judged_effort(test, signature),
                           most_timeouts * client.timeout_seconds(), deadline);
  if (const double seconds = std::max(2 * forecast.call_seconds(elements),
                                      forecast.total_seconds(judged_effort(test, signature)));
      !paced.verdict && most_seconds && seconds > *most_seconds) {
    paced.verdict = Verdict::skip(
        "would take the time of other targets",
        fmt::format("it would take about {:.3g} s; give the run more --time, or fewer targets",
                    seconds));
  }
  if (!paced.verdict) {
    const WorkerSettings usual = client.settings();
    client.set_timeouts(
        std::max(usual.timeout_seconds, forecast_margin * forecast.call_seconds(elements)),
        usual.compile_timeout_seconds);
    paced.verdict = client.run_one(order, to_line(test, signature), deadline);
    client.set_timeouts(usual.timeout_seconds, usual.compile_timeout_seconds);
  }
  if (failed(paced.verdict)) {
    paced.failed_pilot.reset();
  } else if (paced.failed_pilot) {
    // A pilot runs with `unbeatable_records()`, so only its worst element has exact errors.
    Verdict& verdict = paced.failed_pilot->second;
    verdict.errors = verdict.worst ? verdict.worst->errors : Errors{};
  }
  return paced;
}

}  // namespace ulpfuzz
