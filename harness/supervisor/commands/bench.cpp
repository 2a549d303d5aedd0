#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/bench/groups.hpp"
#include "harness/supervisor/cases/imports/imports.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"
#include "reports/store/own_files.hpp"

namespace ulpfuzz {
namespace {

/// The share of the remaining time that goes to sampling. The rest is for filling, warming up and
/// judging.
constexpr double share_for_samples = 0.5;

/// Runs the groups one after another, within the time of the run.
class Benchmarker {
 public:
  Benchmarker(Session& session, Recorder& recorder, const std::vector<BenchGroup>& groups)
      : session_(session), recorder_(recorder), groups_(groups) {
    for (const BenchGroup& group : groups) {
      planned_ += std::ssize(group);
    }
    if (const std::optional<double> seconds = session.options().seconds) {
      deadline_ = after(started_, *seconds);
    }
  }

  void run() {
    const Reply reply = session_.client().bench_request({}, no_deadline);
    if (reply.verdict) {
      throw Unavailable("a copy could not be timed: " + reply.verdict->detail);
    }
    calibration_ = reply.calibration.value_or(Calibration{});
    recorder_.record(calibration_);
    session_.client().on_tick([this] { show_progress(); });
    for (const BenchGroup& group : groups_) {
      if (!was_interrupted()) {
        run_group(group);
      }
    }
  }

 private:
  void run_group(const BenchGroup& group) {
    std::vector<const BenchEntry*> field;
    for (const BenchEntry& entry : group) {
      if (entry.skip) {
        take(entry, {*entry.skip});
      } else {
        field.push_back(&entry);
      }
    }
    while (!field.empty() && !was_interrupted()) {
      run_field(field);
    }
    derive_figures(benchmarks_, calibration_);
    for (const Benchmark& benchmark : std::exchange(benchmarks_, {})) {
      recorder_.record(benchmark);
    }
  }

  /// Times the entries in `field` together, and removes those that are finished. If a target kills
  /// the worker, only that target is removed, and the caller runs the others again.
  void run_field(std::vector<const BenchEntry*>& field) {
    Case test = field.front()->test;
    test.variant.clear();
    BenchRequest bench_request{
        to_line(test, *field.front()->subject.signature), {}, sample_seconds()};
    for (const BenchEntry* entry : field) {
      bench_request.bench_targets.push_back(
          {entry->subject.target->name, entry->test.variant, entry->subject.budget, entry->judge});
    }
    doing_ = bench_request.line;
    const Reply reply = session_.client().bench_request(bench_request, deadline_);
    if (reply.verdict && reply.bench_target >= 1 && reply.bench_target <= std::ssize(field)) {
      take(*field[reply.bench_target - 1], {*reply.verdict});
      field.erase(field.begin() + reply.bench_target - 1);
      return;
    }
    const Verdict for_all = reply.verdict.value_or(
        Verdict::skip(std::string(not_reached), "give it more --time, or fewer cases"));
    for (std::size_t i = 0; i < field.size() && !was_interrupted(); ++i) {
      take(*field[i], i < reply.measurements.size() ? reply.measurements[i] : Measurement{for_all});
    }
    field.clear();
  }

  void take(const BenchEntry& entry, const Measurement& measurement) {
    ++done_;
    recorder_.count(entry.subject, entry.test, measurement.verdict);
    if (measurement.verdict.outcome == Outcome::fail) {
      const Failure failure = {entry.test, measurement.verdict};
      const Finding& finding = recorder_.blame(
          entry.subject, failure, {.severity = rank_failure(session_, entry.subject, failure)});
      if (finding.count == 1) {
        session_.console().print("Finding " + finding_text(finding));
      }
    }
    if (!measurement.sampling.samples.empty() || measurement.verdict.outcome == Outcome::fail) {
      benchmarks_.push_back(benchmark_of(entry, measurement));
    }
  }

  [[nodiscard]] double sample_seconds() const {
    const Options& options = session_.options();
    if (!options.seconds) {
      return options.sample_seconds;
    }
    const double left = share_for_samples * (*options.seconds - seconds_since(started_));
    return std::min(options.sample_seconds, left / static_cast<double>(planned_ - done_));
  }

  void show_progress() {
    if (session_.console().wants_progress()) {
      session_.console().show_progress(
          static_cast<double>(done_) / static_cast<double>(planned_),
          fmt::format("{:.0f} s, {} of {}; {}", seconds_since(started_), done_, planned_, doing_));
    }
  }

  Session& session_;
  Recorder& recorder_;
  const std::vector<BenchGroup>& groups_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point deadline_ = no_deadline;
  Calibration calibration_;
  std::vector<Benchmark> benchmarks_;  ///< The results of the current group.
  std::int64_t planned_ = 0;
  std::int64_t done_ = 0;
  std::string doing_;
};

}  // namespace

int bench_command(const Options& given, Console& console) {
  clear_out_folder(given.out, console);
  check_replaceable(given.out / "bench.md");
  if (given.arguments.empty() && given.case_lines.empty() && given.cases_from.empty() &&
      given.problem.empty()) {
    throw UsageError(
        "bench needs targets, or a case to time all targets of its op on:\n"
        "  ulpfuzz bench softmax --case \"softmax f16 65536x4096\"");
  }
  // Turn fences off. A fenced allocation maps and poisons memory within the call, and that work
  // would be timed.
  Options options = given;
  options.unfenced = true;
  Session session(options, console);
  const Imported imported = import_cases(session, session.select(options.arguments));
  const std::vector<BenchGroup> groups = plan_groups(session, imported.cases);

  Recorder recorder(session, options.out, 0);
  console.print(session.device_text() + fmt::format("Timing {} case(s)\n", groups.size()));
  Benchmarker meeting(session, recorder, groups);
  const Report report = record_work(recorder, console, [&] {
    for (const Unmapped& entry : imported.unmapped) {
      recorder.record(entry);
    }
    meeting.run();
  });
  console.print(fmt::format("\n{}\nMarkdown: {}\n", bench_text(report),
                            recorder.folder().markdown().string()));
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
