#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/supervisor/gate/gate.hpp"
#include "harness/supervisor/pacing.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

class Referee {
 public:
  Referee(Rig& rig, Recorder& recorder, const Report& baseline)
      : rig_(rig), recorder_(recorder), baseline_(baseline), report_(recorder.snapshot()) {}

  void run() {
    const std::string path = rig_.options().baseline.value_or("").string();
    Comparison comparison = compare(baseline_, report_, rig_.config().gate.margins);
    comparison.baseline = path;
    for (ResultChange& change : comparison.results) {
      check(change);
    }
    for (const TimingChange& change : comparison.timings) {
      check(change);
    }
    for (const FindingChange& change : comparison.findings) {
      const auto finding = std::ranges::find(report_.findings, change.id, &Finding::id);
      if (change.fate == Fate::appeared && finding != report_.findings.end() && finding->known) {
        recorder_.record({Level::warning, "newly_known", change.target, change.dtype,
                          fmt::format("{} {} has a known finding that the baseline lacks: {}",
                                      change.target, name_of(change.dtype), *finding->known)});
      }
    }
    if (compared_ == 0) {
      recorder_.record(Notice{.level = Level::no_verdict,
                              .kind = "baseline",
                              .text = path + " has judged none of this gate's targets; give a "
                                             "report of the same ones"});
    }
    if (!comparison.same_device) {
      recorder_.record(Notice{
          .kind = "other_device",
          .text = fmt::format("timings were not compared: the baseline ran on {}, and this on {}",
                              baseline_.run.device_name, report_.run.device_name)});
    } else if (comparison.timings.empty() &&
               report_.benchmarks.size() + baseline_.benchmarks.size() > 0) {
      recorder_.record(Notice{.kind = "no_timings",
                              .text = "timings were not compared, since no case was timed both "
                                      "here and in the baseline"});
    }
    recorder_.record(comparison);
  }

 private:
  void say(Level level, const char* kind, const std::string& target, Dtype dtype,
           const std::string& text) {
    Words words = {"gate", target};
    const Options& options = rig_.options();
    for (const Dtype wanted : options.dtypes) {
      words.insert(words.end(), {"--dtype", std::string(name_of(wanted))});
    }
    words.insert(words.end(), {"--baseline", options.baseline.value_or("").string(), "--seed",
                               std::to_string(report_.run.seed)});
    const PlanRecord plan = report_.run.plan.value_or(PlanRecord{});
    words.insert(words.end(), {"--large", plan.large});
    if (plan.cases) {
      words.insert(words.end(), {"--cases", std::to_string(*plan.cases)});
    }
    for (const std::filesystem::path& file : options.cases_from) {
      words.insert(words.end(), {"--cases-from", file.string()});
    }
    recorder_.record({level, kind, target, dtype,
                      fmt::format("{} {}: {}", target, name_of(dtype), text),
                      level == Level::failure ? rig_.command_for(words) : ""});
  }

  void check(ResultChange& change) {
    const auto say_that = [&](Level level, const char* kind, const std::string& text) {
      say(level, kind, change.target, change.dtype, text);
    };
    if (!change.loosened.empty()) {
      say_that(Level::warning, "loosened",
               fmt::format("its budget is looser than the baseline's: {}",
                           fmt::join(change.loosened, ", ")));
    }
    if (change.old_verdict.value_or(Outcome::skipped) == Outcome::skipped) {
      return;
    }
    const auto target = std::ranges::find(rig_.roster().targets, change.target, &TargetInfo::name);
    if (!change.new_verdict) {
      if (target == rig_.roster().targets.end() ||
          std::ranges::count(dtypes_of(*target), change.dtype) == 0) {
        say_that(Level::warning, "gone", "the baseline has it, and it is no longer loaded");
      }
      return;
    }
    if (change.new_verdict == Outcome::skipped) {
      say_that(Level::no_verdict, "no_longer_runs",
               "the baseline judged it, and now it is skipped");
      return;
    }
    ++compared_;
    const Result& old = *find_result(baseline_, change.target, change.dtype);
    const Subject subject = rig_.subject(*target, change.dtype);
    // Cases that fail now are findings, and those outside the domain were given up on purpose.
    const std::int64_t due = std::ranges::count_if(old.suite.passed, [&](const PassedCase& passed) {
      return runnable_case(rig_, subject, passed.line).has_value();
    });
    const std::int64_t ran =
        change.common_cases + find_result(report_, change.target, change.dtype)->failed_cases;
    if (!old.suite.passed.empty() && (ran == 0 || 2 * ran < due)) {
      say_that(Level::no_verdict, "no_longer_runs",
               fmt::format("only {} of the baseline's {} cases ran, and the others are skipped",
                           ran, old.suite.passed.size()));
    } else if (!change.same_cases && old.suite.passed.empty() && old.cases > old.failed_cases) {
      const bool was_compared = compare_worst_case(change, old, subject);
      say_that(was_compared ? Level::warning : Level::no_verdict, "other_cases",
               was_compared ? "the baseline is no gate's, so only its worst case was compared"
                            : "the baseline's worst case cannot run here; give a gate's report");
    }
    if (change.grew) {
      say_that(
          Level::failure, "error_grew",
          fmt::format("the error grew from {} to {} units, in {}", spell_error(change.old_units),
                      spell_error(change.new_units), change.line));
    }
  }

  /// It is one of the baseline's cases, so it cannot have used more than all of them did.
  bool compare_worst_case(ResultChange& change, const Result& old, const Subject& subject) {
    const std::string& line = old.suite.cases > 0 ? old.suite.worst_case : old.worst_case;
    const std::optional<Case> test = runnable_case(rig_, subject, line);
    if (!test) {
      return false;
    }
    const std::optional<Verdict> verdict =
        run_if_it_can_finish(rig_.runner(), subject, {change.target, subject.budget}, *test,
                             no_deadline)
            .verdict;
    if (!verdict || verdict->outcome == Outcome::skipped) {
      return false;
    }
    const double before = old.suite.cases > 0 ? old.suite.errors.units_used : old.errors.units_used;
    const bool broke = verdict->outcome == Outcome::fail && old.verdict == Outcome::pass &&
                       verdict->symptom != Symptom::inaccurate;
    const double now = broke ? std::numeric_limits<double>::infinity() : verdict->errors.units_used;
    if ((broke || std::isfinite(now)) &&
        has_grown(before, now, rig_.config().gate.margins, old.unrepeatable_cases > 0)) {
      change.grew = true;
      change.old_units = before;
      change.new_units = now;
      change.line = line;
    }
    return true;
  }

  void check(const TimingChange& change) {
    if (change.slower) {
      say(Level::failure, "slower", change.target, change.dtype,
          fmt::format("{} ms became {} ms, with a noise of {} ms, in {}",
                      spell_error(change.old_seconds * 1e3), spell_error(change.new_seconds * 1e3),
                      spell_error(change.noise_seconds * 1e3), change.line));
    }
  }

  Rig& rig_;
  Recorder& recorder_;
  const Report& baseline_;
  Report report_;
  std::int64_t compared_ = 0;
};

}  // namespace

void hold_to_baseline(Rig& rig, Recorder& recorder, const Report& baseline) {
  Referee(rig, recorder, baseline).run();
}

}  // namespace ulpfuzz
