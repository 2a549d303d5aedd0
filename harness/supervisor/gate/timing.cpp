#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "generators/cases/reshape.hpp"
#include "harness/supervisor/gate/gate.hpp"
#include "harness/supervisor/heats.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "harness/supervisor/pacing.hpp"

namespace ulpfuzz {
namespace {

constexpr double sample_seconds = 0.1;
/// A slowdown counts only if it shows in each of these, by a new worker each time.
constexpr int most_attempts = 4;

/// A fenced allocation maps and poisons memory within the call, where it would be timed.
WorkerSettings for_timing(const Rig& rig) {
  WorkerSettings settings = rig.runner().settings();
  settings.setup.unfenced = true;
  return settings;
}

class Timer {
 public:
  Timer(Rig& rig, Recorder& recorder, const std::optional<Report>& baseline)
      : rig_(rig), recorder_(recorder), runner_(std::make_unique<Runner>(for_timing(rig))) {
    if (baseline && is_same_device(baseline->run, recorder.run())) {
      earlier_ = baseline->benchmarks;
    }
    rig.runner().clear_device();
    const Reply reply = runner_->race({}, no_deadline);
    if (reply.verdict) {
      throw Unavailable("a copy could not be timed: " + reply.verdict->detail);
    }
    calibration_ = reply.calibration.value_or(Calibration{});
    recorder.record(calibration_);
  }

  void run(const Imported& imported) {
    for (const Heat& heat : plan_heats(rig_, imported.cases)) {
      std::vector<Benchmark> rivals;
      for (const Starter& starter : heat) {
        time(starter, rivals);
      }
      keep(rivals);
    }
    for (const Benchmark& old : earlier_) {
      std::vector<Benchmark> alone;
      if (const std::optional<Starter> starter = starter_for(old)) {
        time(*starter, alone);
      }
      keep(alone);
    }
    keep_notices();
  }

 private:
  void keep_notices() {
    for (const Notice& notice : runner_->notices()) {
      recorder_.adopt(notice);
    }
    if (const std::optional<Notice> notice = runner_->closing_notice()) {
      recorder_.adopt(*notice);
    }
  }

  [[nodiscard]] std::optional<Starter> starter_for(const Benchmark& old) const {
    const std::vector<const TargetInfo*> selected = rig_.select(rig_.options().arguments);
    const auto target = std::ranges::find(selected, old.target, &TargetInfo::name);
    if (target == selected.end() || !rig_.wants(old.dtype) ||
        rig_.cannot_run(**target, old.dtype)) {
      return std::nullopt;
    }
    const Subject subject = rig_.subject(**target, old.dtype);
    const std::optional<Case> test = runnable_case(rig_, subject, old.line);
    return test ? std::optional(Starter{subject, *test, true}) : std::nullopt;
  }

  void keep(std::vector<Benchmark>& rivals) {
    derive_figures(rivals, calibration_);
    for (const Benchmark& benchmark : rivals) {
      recorder_.record(benchmark);
    }
  }

  void time(const Starter& starter, std::vector<Benchmark>& rivals) {
    const Subject& subject = starter.subject;
    const std::string line = to_line(starter.test, *subject.signature);
    const bool is_large = largest_operand(starter.test) >= large_elements;
    const bool large_is_off = recorder_.run().plan.value_or(PlanRecord{}).large == "off";
    if (starter.skip || (is_large && large_is_off) || was_interrupted() ||
        recorder_.enrol(subject).cases == 0 || !done_.emplace(subject.target, line).second) {
      return;
    }
    const auto old = std::ranges::find_if(earlier_, [&](const Benchmark& one) {
      return one.target == subject.target->name && one.line == line;
    });
    const auto is_slower = [&](const Benchmark& now) {
      return old != earlier_.end() &&
             compare_timing(*old, now, recorder_.run(), rig_.config().gate.margins).slower;
    };
    std::optional<Benchmark> best =
        passes_once(starter) ? measure(starter, sample_seconds) : std::nullopt;
    for (int attempt = 1; attempt < most_attempts && best && is_slower(*best); ++attempt) {
      keep_notices();
      runner_ = std::make_unique<Runner>(for_timing(rig_));
      const std::optional<Benchmark> again = measure(starter, sample_seconds * (1 << attempt));
      best = again && again->seconds.median < best->seconds.median ? again : best;
    }
    if (best) {
      rivals.push_back(*best);
    } else if (old != earlier_.end() && !has_failed(subject) && !was_interrupted()) {
      recorder_.record({Level::no_verdict, "not_timed", subject.target->name, subject.dtype,
                        fmt::format("{}: the baseline timed {}, which is now skipped",
                                    subject.target->name, line)});
    }
  }

  /// Such a one is still timed, since its finding may be known, but is not judged again.
  bool has_failed(const Subject& subject) { return recorder_.enrol(subject).failed_cases > 0; }

  /// Paced, so that a slow target is not taken for one that hangs.
  bool passes_once(const Starter& starter) {
    const Subject& subject = starter.subject;
    const Order order{.target = subject.target->name, .budget = subject.budget, .judge = false};
    const std::optional<Verdict> verdict =
        run_if_it_can_finish(*runner_, subject, order, starter.test, no_deadline).verdict;
    return verdict && accepts(starter, *verdict);
  }

  bool accepts(const Starter& starter, const Verdict& verdict) {
    if (has_failed(starter.subject)) {
      return verdict.outcome == Outcome::pass || verdict.reason == not_judged;
    }
    if (verdict.outcome != Outcome::pass) {
      recorder_.count(starter.subject, starter.test, verdict);
    }
    if (verdict.outcome == Outcome::fail) {
      Triage triage(rig_, recorder_, true);
      triage.add(starter.subject, starter.test, verdict);
      triage.drain();
      triage.finish();
    }
    return verdict.outcome == Outcome::pass;
  }

  std::optional<Benchmark> measure(const Starter& starter, double seconds) {
    const Subject& subject = starter.subject;
    Case test = starter.test;
    test.variant.clear();
    rig_.runner().clear_device();
    const Reply reply = runner_->race(
        {to_line(test, *subject.signature),
         {{subject.target->name, starter.test.variant, subject.budget, !has_failed(subject)}},
         seconds},
        no_deadline);
    if (!reply.verdict && reply.measurements.empty()) {
      return std::nullopt;
    }
    const Measurement measurement =
        reply.verdict ? Measurement{*reply.verdict} : reply.measurements.front();
    if (!accepts(starter, measurement.verdict)) {
      return std::nullopt;
    }
    Benchmark benchmark = benchmark_of(starter, measurement);
    benchmark.seconds = statistics_of(benchmark.sampling.samples);
    return benchmark;
  }

  Rig& rig_;
  Recorder& recorder_;
  std::unique_ptr<Runner> runner_;
  Calibration calibration_;
  std::vector<Benchmark> earlier_;
  std::set<std::pair<const TargetInfo*, std::string>> done_;
};

}  // namespace

void time_targets(Rig& rig, Recorder& recorder, const Imported& imported,
                  const std::optional<Report>& baseline) {
  Timer(rig, recorder, baseline).run(imported);
}

}  // namespace ulpfuzz
