#include <algorithm>

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/heats.hpp"
#include "harness/supervisor/imports/imports.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "reports/bench_text.hpp"
#include "reports/own_files.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

/// Of the time that is left; the rest is for filling, warming up and judging.
constexpr double share_for_samples = 0.5;

/// Runs the heats one after another, within the time of the run.
class Meeting {
 public:
  Meeting(Rig& rig, Recorder& recorder, const std::vector<Heat>& heats)
      : rig_(rig), recorder_(recorder), heats_(heats) {
    for (const Heat& heat : heats) {
      planned_ += std::ssize(heat);
    }
    if (const std::optional<double> seconds = rig.options().seconds) {
      deadline_ = after(started_, *seconds);
    }
  }

  void run() {
    const Reply reply = rig_.runner().race({}, no_deadline);
    if (reply.verdict) {
      throw Unavailable("a copy could not be timed: " + reply.verdict->detail);
    }
    calibration_ = reply.calibration.value_or(Calibration{});
    recorder_.record(calibration_);
    rig_.runner().on_tick([this] { show_progress(); });
    for (const Heat& heat : heats_) {
      if (!was_interrupted()) {
        run_heat(heat);
      }
    }
  }

 private:
  void run_heat(const Heat& heat) {
    std::vector<const Starter*> field;
    for (const Starter& starter : heat) {
      if (starter.skip) {
        take(starter, {*starter.skip});
      } else {
        field.push_back(&starter);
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

  /// Takes those that are done with off the field. After a target that ends the worker, the others
  /// start again.
  void run_field(std::vector<const Starter*>& field) {
    Case test = field.front()->test;
    test.variant.clear();
    Race race{to_line(test, *field.front()->subject.signature), {}, sample_seconds()};
    for (const Starter* starter : field) {
      race.entrants.push_back({starter->subject.target->name, starter->test.variant,
                               starter->subject.budget, starter->judge});
    }
    doing_ = race.line;
    const Reply reply = rig_.runner().race(race, deadline_);
    if (reply.verdict && reply.entrant >= 1 && reply.entrant <= std::ssize(field)) {
      take(*field[reply.entrant - 1], {*reply.verdict});
      field.erase(field.begin() + reply.entrant - 1);
      return;
    }
    const Verdict for_all = reply.verdict.value_or(
        Verdict::skip(std::string(not_reached), "give it more --time, or fewer cases"));
    for (std::size_t i = 0; i < field.size() && !was_interrupted(); ++i) {
      take(*field[i], i < reply.measurements.size() ? reply.measurements[i] : Measurement{for_all});
    }
    field.clear();
  }

  void take(const Starter& starter, const Measurement& measurement) {
    ++done_;
    if (const Finding* finding =
            recorder_.record(starter.subject, starter.test, measurement.verdict)) {
      rig_.console().print("Finding " + finding_text(*finding));
    }
    if (!measurement.sampling.samples.empty() || measurement.verdict.outcome == Outcome::fail) {
      benchmarks_.push_back(benchmark_of(starter, measurement));
    }
  }

  [[nodiscard]] double sample_seconds() const {
    const Options& options = rig_.options();
    if (!options.seconds) {
      return options.sample_seconds;
    }
    const double left = share_for_samples * (*options.seconds - seconds_since(started_));
    return std::min(options.sample_seconds, left / static_cast<double>(planned_ - done_));
  }

  void show_progress() {
    if (rig_.console().wants_progress()) {
      rig_.console().show_progress(
          static_cast<double>(done_) / static_cast<double>(planned_),
          fmt::format("{:.0f} s, {} of {}; {}", seconds_since(started_), done_, planned_, doing_));
    }
  }

  Rig& rig_;
  Recorder& recorder_;
  const std::vector<Heat>& heats_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point deadline_ = no_deadline;
  Calibration calibration_;
  std::vector<Benchmark> benchmarks_;  ///< Of the heat under way.
  std::int64_t planned_ = 0;
  std::int64_t done_ = 0;
  std::string doing_;
};

}  // namespace

int bench_command(const Options& given, Console& console) {
  clear_out_folder(given.out, console);
  check_replaceable(given.out / "bench.md");
  if (given.arguments.empty() && given.case_lines.empty() && given.cases_from.empty()) {
    throw UsageError(
        "bench needs targets, or a case to time all targets of its op on:\n"
        "  ulpfuzz bench softmax --case \"softmax f16 65536x4096\"");
  }
  // A fenced allocation maps and poisons memory within the call, where it would be timed.
  Options options = given;
  options.unfenced = true;
  Rig rig(options, console);
  const Imported imported = import_cases(rig, rig.select(options.arguments));
  const std::vector<Heat> heats = plan_heats(rig, imported.cases);

  Recorder recorder(rig, options.out, 0);
  console.print(rig.device_text() + fmt::format("Timing {} case(s)\n", heats.size()));
  Meeting meeting(rig, recorder, heats);
  const Report report = record_work(recorder, console, [&] {
    for (const Unmapped& entry : imported.unmapped) {
      recorder.record(entry);
    }
    meeting.run();
  });
  console.print(fmt::format("\n{}{}\nMarkdown: {}\n", bench_text(report), troubles_text(report),
                            recorder.folder().markdown().string()));
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
