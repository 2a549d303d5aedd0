#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/gate/gate.hpp"
#include "reports/analysis/known_failures.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

class BaselineCheck {
 public:
  BaselineCheck(Session& session, Recorder& recorder, const Report& baseline)
      : session_(session), recorder_(recorder), baseline_(baseline), report_(recorder.snapshot()) {}

  void run() {
    const std::string path = session_.options().baseline.value_or("").string();
    Comparison comparison = compare(baseline_, report_, session_.config().gate.margins);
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
    const Options& options = session_.options();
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
                      level == Level::failure ? session_.command_for(words) : ""});
  }

  void check(ResultChange& change) {
    const auto say_that = [&](Level level, const char* kind, const std::string& text) {
      say(level, kind, change.target, change.dtype, text);
    };
    const Result* const old = find_result(baseline_, change.target, change.dtype);
    const Result* const now = find_result(report_, change.target, change.dtype);
    if (old == nullptr || old->cases == 0) {
      return;
    }
    const bool is_dropped = session_.config().drops(change.target, change.dtype, "");
    compared_ += now != nullptr || is_dropped ? 1 : 0;
    if (now == nullptr || now->cases == 0) {
      return;
    }
    const TargetDtype subject = session_.subject(
        *std::ranges::find(session_.capabilities().targets, change.target, &TargetInfo::name),
        change.dtype);
    if (!change.loosened.empty()) {
      say_that(Level::warning, "loosened",
               fmt::format("its budget is looser than the baseline's: {}",
                           fmt::join(change.loosened, ", ")));
      hold_to_old_budget(*old, *now, subject);
    }
    if (!change.same_cases && old->suite.passed.empty() && old->cases > old->failed_cases) {
      const bool was_compared = compare_worst_case(change, *old, subject) || is_dropped;
      say_that(was_compared ? Level::warning : Level::no_verdict, "other_cases",
               was_compared ? "the baseline is no gate's, so only its worst case was compared"
                            : "the baseline's worst case cannot run here; give a gate's report");
    }
    if (old->suite.failed.empty() && standing_of(*now, report_) == Standing::known) {
      compare_worst_known_cases(change, *old, subject);
    }
    if (change.grew) {
      say_that(
          Level::failure, "error_grew",
          fmt::format("the error grew from {} to {} units, in {}", spell_error(change.old_units),
                      spell_error(change.new_units), change.line));
    }
  }

  /// None if the case gives no verdict.
  std::optional<Verdict> judge(const TargetDtype& subject, const std::string& line) {
    const std::optional<Case> test = runnable_case(session_, subject, line);
    if (!test) {
      return std::nullopt;
    }
    const TrialOptions order{subject.target->name, subject.budget};
    std::optional<Verdict> verdict =
        run_if_it_can_finish(session_.client(), subject, order, *test, no_deadline).verdict;
    return verdict && verdict->outcome != Outcome::skipped ? verdict : std::nullopt;
  }

  static const std::string& worst_case_of(const Result& old) {
    return old.suite.cases > 0 ? old.suite.worst_case : old.worst_case;
  }

  /// The configuration may loosen a budget. A target that loosens its own is judged again under the
  /// baseline's budget: no case may pass only under the new one, unless it failed in the baseline
  /// too, and those failures must not get worse.
  void hold_to_old_budget(const Result& old, const Result& now, TargetDtype subject) {
    const Budget held = session_.config().budget_for(old.target, old.dtype, old.budget);
    const std::vector<std::string> keys = loosenings(held, subject.budget);
    if (keys.empty()) {
      return;
    }
    subject.budget = held;
    const auto fail = [&](std::string_view line, const std::string& how) {
      say(Level::failure, "fails_old_budget", old.target, old.dtype,
          fmt::format("it loosens its own budget ({}), and fails the baseline's in {}: {}. If that "
                      "is meant, loosen the budget in ulpfuzz.toml",
                      fmt::join(keys, ", "), line, how));
    };
    std::map<std::string_view, double> old_failures;
    for (const Suite* suite : {&old.suite, &old.large_suite}) {
      for (const ListedCase& listed : suite->failed) {
        old_failures.emplace(listed.line, listed.units_used);
      }
    }
    std::vector<CasePair> known_failures;
    for (const auto* list :
         {&now.suite.passed, &now.large_suite.passed, &now.suite.failed, &now.large_suite.failed}) {
      const bool passes_now = list == &now.suite.passed || list == &now.large_suite.passed;
      for (const ListedCase& listed : *list) {
        const std::optional<Verdict> verdict = judge(subject, listed.line);
        const auto before = old_failures.find(listed.line);
        if (verdict && before != old_failures.end()) {
          known_failures.push_back({listed.line, before->second, listed_units(*verdict)});
        } else if (verdict && verdict->outcome == Outcome::fail && passes_now) {
          fail(listed.line, verdict->detail);
          return;
        }
      }
    }
    if (const auto worse =
            worse_known_failure(known_failures, session_.config().gate.margins,
                                old.unrepeatable_cases + now.unrepeatable_cases > 0)) {
      fail(worse->line, fmt::format("a known error grew from {} to {} units",
                                    spell_error(worse->old_units), spell_error(worse->new_units)));
    }
  }

  void note_growth(ResultChange& change, const Result& old, const std::string& line, double before,
                   double now) const {
    if (has_grown(before, now, session_.config().gate.margins, old.unrepeatable_cases > 0)) {
      change.grew = true;
      change.old_units = before;
      change.new_units = now;
      change.line = line;
    }
  }

  /// Runs the baseline's worst case again, and compares its error with the baseline's largest
  /// error, which is an upper bound on what that case used. Returns false if the case gives no
  /// verdict.
  bool compare_worst_case(ResultChange& change, const Result& old, const TargetDtype& subject) {
    const std::optional<Verdict> verdict = judge(subject, worst_case_of(old));
    if (!verdict) {
      return false;
    }
    const double before = old.suite.cases > 0 ? old.suite.errors.units_used : old.errors.units_used;
    const bool broke = verdict->outcome == Outcome::fail && old.verdict == Outcome::pass &&
                       verdict->symptom != Symptom::inaccurate;
    const double now = broke ? std::numeric_limits<double>::infinity() : verdict->errors.units_used;
    if (broke || std::isfinite(now)) {
      note_growth(change, old, worst_case_of(old), before, now);
    }
    return true;
  }

  /// Runs the worst case of each `inaccurate` finding of the baseline again. This is the fallback
  /// for a baseline that does not list its failing cases.
  void compare_worst_known_cases(ResultChange& change, const Result& old,
                                 const TargetDtype& subject) {
    for (const Finding& finding : baseline_.findings) {
      if (finding.target == old.target && finding.dtype == old.dtype &&
          finding.symptom == Symptom::inaccurate) {
        if (const std::optional<Verdict> verdict = judge(subject, finding.worst_case);
            verdict && verdict->worst) {
          note_growth(change, old, finding.worst_case, finding.worst_errors.units_used,
                      verdict->worst->errors.units_used);
        }
      }
    }
  }

  void check(const TimingChange& change) {
    if (change.slower) {
      say(Level::failure, "slower", change.target, change.dtype,
          fmt::format("{} ms became {} ms, with a noise of {} ms, in {}",
                      spell_error(change.old_seconds * 1e3), spell_error(change.new_seconds * 1e3),
                      spell_error(change.noise_seconds * 1e3), change.line));
    }
  }

  Session& session_;
  Recorder& recorder_;
  const Report& baseline_;
  Report report_;
  std::int64_t compared_ = 0;
};

}  // namespace

void hold_to_baseline(Session& session, Recorder& recorder, const Report& baseline) {
  BaselineCheck(session, recorder, baseline).run();
}

}  // namespace ulpfuzz
