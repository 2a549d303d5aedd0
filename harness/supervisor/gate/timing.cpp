#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/bench/groups.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/gate/gate.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

constexpr double sample_seconds = 0.1;
/// A slowdown counts only if it shows in this many measurements, each by a new worker.
constexpr int most_attempts = 4;

/// Turns fences off. A fenced allocation maps and poisons memory within the call, and that work
/// would be timed.
WorkerSettings for_timing(const Session& session) {
  WorkerSettings settings = session.client().settings();
  settings.setup.unfenced = true;
  return settings;
}

class Timer {
 public:
  Timer(Session& session, Recorder& recorder, const std::optional<Report>& baseline)
      : session_(session),
        recorder_(recorder),
        client_(std::make_unique<WorkerClient>(for_timing(session))) {
    if (baseline && is_same_device(baseline->run, recorder.run())) {
      earlier_ = baseline->benchmarks;
    }
    session.client().clear_device();
    const Reply reply = client_->bench_request({}, no_deadline);
    if (reply.verdict) {
      throw Unavailable("a copy could not be timed: " + reply.verdict->detail);
    }
    calibration_ = reply.calibration.value_or(Calibration{});
    recorder.record(calibration_);
  }

  void run(const Imported& imported) {
    for (const BenchGroup& group : plan_groups(session_, imported.cases)) {
      std::vector<Benchmark> rivals;
      for (const BenchEntry& entry : group) {
        time(entry, rivals);
      }
      keep(rivals);
    }
    for (const Benchmark& old : earlier_) {
      std::vector<Benchmark> alone;
      if (const std::optional<BenchEntry> entry = entry_for(old)) {
        time(*entry, alone);
      }
      keep(alone);
    }
    keep_notices();
  }

 private:
  void keep_notices() {
    for (const Notice& notice : client_->notices()) {
      recorder_.adopt(notice);
    }
    if (const std::optional<Notice> notice = client_->closing_notice()) {
      recorder_.adopt(*notice);
    }
  }

  [[nodiscard]] std::optional<BenchEntry> entry_for(const Benchmark& old) const {
    const std::vector<const TargetInfo*> selected = session_.select(session_.options().arguments);
    const auto target = std::ranges::find(selected, old.target, &TargetInfo::name);
    if (target == selected.end() || !session_.wants(old.dtype) ||
        session_.cannot_run(**target, old.dtype)) {
      return std::nullopt;
    }
    const TargetDtype subject = session_.subject(**target, old.dtype);
    const std::optional<Case> test = runnable_case(session_, subject, old.line);
    return test ? std::optional(BenchEntry{subject, *test, true}) : std::nullopt;
  }

  void keep(std::vector<Benchmark>& rivals) {
    derive_figures(rivals, calibration_);
    for (const Benchmark& benchmark : rivals) {
      recorder_.record(benchmark);
    }
  }

  void time(const BenchEntry& entry, std::vector<Benchmark>& rivals) {
    const TargetDtype& subject = entry.subject;
    const std::string line = to_line(entry.test, *subject.signature);
    const bool is_large = largest_operand(entry.test) >= large_elements;
    const bool large_is_off = recorder_.run().plan.value_or(PlanRecord{}).large == "off";
    if (entry.skip || (is_large && large_is_off) || was_interrupted() ||
        recorder_.enrol(subject).cases == 0 || !done_.emplace(subject.target, line).second) {
      return;
    }
    const auto old = std::ranges::find_if(earlier_, [&](const Benchmark& one) {
      return one.target == subject.target->name && one.line == line;
    });
    const auto is_slower = [&](const Benchmark& now) {
      return old != earlier_.end() &&
             compare_timing(*old, now, recorder_.run(), session_.config().gate.margins).slower;
    };
    std::optional<Benchmark> best =
        passes_once(entry) ? measure(entry, sample_seconds) : std::nullopt;
    for (int attempt = 1; attempt < most_attempts && best && is_slower(*best); ++attempt) {
      keep_notices();
      client_ = std::make_unique<WorkerClient>(for_timing(session_));
      const std::optional<Benchmark> again = measure(entry, sample_seconds * (1 << attempt));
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

  /// A target that has failed is still timed, since its finding may be known. It is not judged
  /// again.
  bool has_failed(const TargetDtype& subject) { return recorder_.enrol(subject).failed_cases > 0; }

  /// Runs the case once, unjudged. Smaller pilots run first (cases/pacing.hpp), so that a slow
  /// target is not mistaken for one that hangs.
  bool passes_once(const BenchEntry& entry) {
    const TargetDtype& subject = entry.subject;
    const TrialOptions order{
        .target = subject.target->name, .budget = subject.budget, .judge = false};
    const std::optional<Verdict> verdict =
        run_if_it_can_finish(*client_, subject, order, entry.test, no_deadline).verdict;
    return verdict && accepts(entry, *verdict);
  }

  bool accepts(const BenchEntry& entry, const Verdict& verdict) {
    if (has_failed(entry.subject)) {
      return verdict.outcome == Outcome::pass || verdict.reason == not_judged;
    }
    if (verdict.outcome != Outcome::pass) {
      recorder_.count(entry.subject, entry.test, verdict);
    }
    if (verdict.outcome == Outcome::fail) {
      Triage triage(session_, recorder_, true);
      triage.add(entry.subject, entry.test, verdict);
      triage.drain();
      triage.finish();
    }
    return verdict.outcome == Outcome::pass;
  }

  std::optional<Benchmark> measure(const BenchEntry& entry, double seconds) {
    const TargetDtype& subject = entry.subject;
    Case test = entry.test;
    test.variant.clear();
    session_.client().clear_device();
    const Reply reply = client_->bench_request(
        {to_line(test, *subject.signature),
         {{subject.target->name, entry.test.variant, subject.budget, !has_failed(subject)}},
         seconds},
        no_deadline);
    if (!reply.verdict && reply.measurements.empty()) {
      return std::nullopt;
    }
    const Measurement measurement =
        reply.verdict ? Measurement{*reply.verdict} : reply.measurements.front();
    if (!accepts(entry, measurement.verdict)) {
      return std::nullopt;
    }
    Benchmark benchmark = benchmark_of(entry, measurement);
    benchmark.seconds = statistics_of(benchmark.sampling.samples);
    return benchmark;
  }

  Session& session_;
  Recorder& recorder_;
  std::unique_ptr<WorkerClient> client_;
  Calibration calibration_;
  std::vector<Benchmark> earlier_;
  std::set<std::pair<const TargetInfo*, std::string>> done_;
};

}  // namespace

void time_targets(Session& session, Recorder& recorder, const Imported& imported,
                  const std::optional<Report>& baseline) {
  Timer(session, recorder, baseline).run(imported);
}

}  // namespace ulpfuzz
