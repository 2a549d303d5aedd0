#include "harness/supervisor/cases/pacing.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

/// An emulated kernel that gives a block to each element takes a hundred microseconds for it.
std::span<const std::int64_t> pilot_sizes(const TargetInfo& target) {
  static constexpr std::array<std::int64_t, 4> sizes = {1 << 12, 1 << 17, 1 << 21, 1 << 26};
  return std::span(sizes).subspan(target.wave_width == 0 ? 1 : 0);
}

constexpr const char* too_slow = "too slow";
/// A busy machine slows a call several times over, so one that is known to be long gets this many
/// times its forecast before it is a hang.
constexpr double forecast_margin = 8;

/// What the pilots of one case have shown.
class Forecast {
 public:
  void add(std::int64_t elements, const Verdict& verdict) {
    before_ = std::exchange(last_, {static_cast<double>(elements), verdict.target_seconds,
                                    verdict.total_seconds - verdict.warm_up_seconds});
  }

  /// In proportion, or faster than that if the last two sizes were. Short times are mostly noise,
  /// and say nothing of the growth.
  [[nodiscard]] double call_seconds(std::int64_t elements) const {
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

/// A skip, if the forecast calls for one.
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
         (subject.target->wave_width == 0 ? 1 << 22 : 1 << 15);
}

Paced run_if_it_can_finish(WorkerClient& client, const TargetDtype& subject,
                           const TrialOptions& order, const Case& test, Clock::time_point deadline,
                           double most_timeouts) {
  // The worker has the last word on room, but a case that plainly cannot fit needs no pilots.
  if (const std::int64_t room = client.capabilities().device.memory; storage_bytes(test) > room) {
    return {Verdict::too_large(storage_bytes(test), room)};
  }
  // With its workspace and what a framework allocates, such a case may need all that there is.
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
    if (!needs_pacing(test, subject) || 2 * size > elements ||
        obstacle(forecast, size, size, client.timeout_seconds() / 2, deadline)) {
      break;
    }
    const Case pilot = scaled_down(test, signature, *subject.target, size);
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
    // Of a pilot's errors, only those of its worst element have been confirmed.
    Verdict& verdict = paced.failed_pilot->second;
    verdict.errors = verdict.worst ? verdict.worst->errors : Errors{};
  }
  return paced;
}

}  // namespace ulpfuzz
