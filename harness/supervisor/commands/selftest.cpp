// Fuzzes the specimens and the sound kernels, to show what ulpfuzz finds and what it does not.
#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "generators/cases/plan.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// A specimen counts as missed if it passes this many ordinary cases in each of its dtypes.
constexpr std::int64_t most_ordinary_cases = 5000;
constexpr std::int64_t most_large_cases = 26;
constexpr std::int64_t default_sound_cases = 30;

/// A tag says only under which conditions a fault can show. It does not steer the cases, which are
/// the same as in `run`.
bool has_tag(const TargetInfo& target, std::string_view tag) {
  return std::ranges::count(split(target.tags, " "), tag) > 0;
}

struct Hunt {
  std::int64_t cases = 0;
  std::int64_t past_32_bits = 0;
  std::string last_skip;
  std::optional<Failure> failure;
  std::string replay;
};

/// Reads the tag `cause:NAME`. A specimen without that tag should get the cause `unknown`.
Cause expected_cause(const TargetInfo& target) {
  for (const std::string_view tag : split(target.tags, " ")) {
    if (tag.starts_with("cause:")) {
      return parse_name<Cause>("cause", tag.substr(tag.find(':') + 1));
    }
  }
  return Cause::unknown;
}

/// Diagnoses a failure in the same way as `run` does.
Diagnosis diagnose(Session& session, const TargetDtype& subject, const Failure& failure) {
  ExperimentRunner lab(site_of(session), subject, failure, false);
  Investigation investigation(lab, {failure.test}, Severity::wrong,
                              [](const Experiment&) { return true; });
  while (!investigation.take_turn(no_deadline)) {
    if (was_interrupted()) {
      throw Unavailable("interrupted");
    }
  }
  return investigation.diagnosis();
}

class Selftest {
 public:
  Selftest(Options options, Console& console)
      : options_(std::move(options)),
        console_(console),
        seed_(options_.seed.value_or(std::random_device()())) {
    if (options_.seconds || options_.wave_width || options_.large == Large::only) {
      throw UsageError("selftest takes no --time, --wave or --large only; --quick shortens it");
    }
    if (options_.plugins.empty()) {
      options_.plugins = {"builtin", "specimens"};
    }
    options_.config =
        options_.config.value_or("/dev/null");  // A project's budgets are not for these.
  }

  int run() {
    Session& main = rigs_.try_emplace(0, options_, console_).first->second;
    on_gpu_ = main.capabilities().device.kind() == "cuda";
    large_ = options_.large == Large::on || (options_.large == Large::automatic && on_gpu_);
    console_.print(main.device_text() + fmt::format("Selftest with --seed {}\n\n", seed_));
    const std::vector<const TargetInfo*> targets = main.select(options_.arguments);
    print_row("specimen", "result", "on", "cases", "seconds",
              "symptom; cause, and seconds to name it");
    for (const TargetInfo* target : targets) {
      if (has_tag(*target, "specimen")) {
        try_specimen(*target);
      }
    }
    for (const TargetInfo* target : targets) {
      if (!has_tag(*target, "specimen")) {
        try_sound(main, *target, large_ && !options_.quick);
        try_sound(cpu_session(64), *target, false);
      }
    }
    console_.print(
        fmt::format("\n{} specimens found, {} missed, {} not tried; {} false alarms in {} cases of "
                    "sound kernels, {} of them large and {} past 2^32 elements\n",
                    found_, missed_, untried_, false_alarms_, spell_count(sound_cases_),
                    sound_large_, sound_past_32_bits_));
    console_.print(fmt::format("Causes: {} named, {} rightly unknown, {} left unknown, {} wrong\n",
                               named_, unlisted_, unnamed_, misnamed_));
    if (missed_ + false_alarms_ + misnamed_ > 0 || 10 * unnamed_ > found_) {
      return static_cast<int>(Conclusion::failed);
    }
    return static_cast<int>(found_ + sound_cases_ > 0 ? Conclusion::passed
                                                      : Conclusion::no_verdict);
  }

 private:
  Session& cpu_session(int wave_width) {
    Options options = options_;
    options.device = "cpu";
    options.wave_width = wave_width;
    return rigs_.try_emplace(on_gpu_ || wave_width != 32 ? wave_width : 0, options, console_)
        .first->second;
  }

  static std::string name_of_place(const Session& session) {
    return session.capabilities().device.kind() + (session.wave_width() == 64 ? " wave 64" : "");
  }

  void print_row(std::string_view name, std::string_view result, std::string_view place = "",
                 std::string_view cases = "", std::string_view seconds = "",
                 std::string_view symptom = "") {
    console_.print(fmt::format("{:36} {:9} {:11} {:>6} {:>8}  {}\n", name, result, place, cases,
                               seconds, symptom));
  }

  /// Runs the first cases of the target's plans, taking the dtypes in turn, until a case fails.
  void hunt(Session& session, const std::string& name, Case (Plan::*kind)(std::int64_t) const,
            std::int64_t count, Hunt& hunt, std::size_t most_dtypes = all_dtypes.size()) const {
    const TargetInfo& target = *session.select({name}).front();
    std::vector<Dtype> dtypes = large_case_order(target);
    std::erase_if(dtypes, [&](Dtype dtype) {
      return !session.wants(dtype) || session.cannot_run(target, dtype);
    });
    dtypes.resize(std::min(dtypes.size(), most_dtypes));
    for (std::int64_t i = 0; i < count * std::ssize(dtypes) && !hunt.failure; ++i) {
      const TargetDtype subject = session.subject(target, dtypes[i % std::ssize(dtypes)]);
      const Plan plan(target, *subject.signature, subject.dtype, seed_);
      Case test = (plan.*kind)(i / std::ssize(dtypes));
      if (!is_runnable(test, *subject.signature, target)) {
        continue;
      }
      Paced paced =
          run_if_it_can_finish(session.client(), subject,
                               {name, subject.budget, unbeatable_records()}, test, no_deadline);
      if (paced.failed_pilot) {
        std::tie(test, paced.verdict) = *paced.failed_pilot;
      }
      if (!paced.verdict || paced.verdict->reason == own_fault) {
        throw Unavailable(was_interrupted() ? "interrupted"
                                            : fmt::format("{} on {}", own_fault,
                                                          to_line(test, *subject.signature)));
      }
      if (paced.verdict->outcome != Outcome::skipped) {
        ++hunt.cases;
        hunt.past_32_bits += largest_operand(test) > std::int64_t{1} << 32 ? 1 : 0;
      } else {
        hunt.last_skip = fmt::format("{}: {}", paced.verdict->reason, paced.verdict->detail);
      }
      if (paced.verdict->outcome == Outcome::fail) {
        hunt.failure = {test, *paced.verdict};
        hunt.replay = session.replay_command(name, to_line(test, *subject.signature));
      }
    }
  }

  void try_specimen(const TargetInfo& target) {
    const bool is_large = has_tag(target, "large");
    const auto is_wanted = [&](Dtype dtype) { return rigs_.at(0).wants(dtype); };
    const bool has_dtype = std::ranges::any_of(dtypes_of(target), is_wanted);
    if ((is_large && !large_) || (has_tag(target, "gpu") && !on_gpu_) || !has_dtype) {
      ++untried_;
      const char* const need = is_large && !large_ ? "it needs --large on" : "it needs a GPU";
      print_row(target.name, "not tried", "", "", "", has_dtype ? need : "it has no such dtype");
      return;
    }
    Session& session = has_tag(target, "wave64")
                           ? cpu_session(64)
                           : (has_tag(target, "order") ? cpu_session(32) : rigs_.at(0));
    const Clock::time_point start = Clock::now();
    Hunt result;
    hunt(session, target.name, is_large ? &Plan::large : &Plan::ordinary,
         is_large ? most_large_cases : most_ordinary_cases, result);
    ++(result.failure ? found_ : missed_);
    const double seconds = seconds_since(start);
    print_row(target.name, result.failure ? "found" : "MISSED", name_of_place(session),
              spell_count(result.cases), fmt::format("{:.2f}", seconds),
              result.failure ? check_cause(session, target.name, *result.failure) : "");
  }

  std::string check_cause(Session& session, const std::string& name, const Failure& failure) {
    const Clock::time_point start = Clock::now();
    const TargetInfo& target = *session.select({name}).front();
    const Diagnosis diagnosis =
        diagnose(session, session.subject(target, failure.test.dtype()), failure);
    const Cause expected = expected_cause(target);
    const bool is_wrong = diagnosis.cause != expected && diagnosis.cause != Cause::unknown;
    ++(diagnosis.cause == expected ? (expected == Cause::unknown ? unlisted_ : named_)
                                   : (is_wrong ? misnamed_ : unnamed_));
    std::string text = fmt::format("{}; {}, {:.2f}", name_of(failure.verdict.symptom),
                                   name_of(diagnosis.cause), seconds_since(start));
    if (diagnosis.cause != expected) {
      text += fmt::format("; {} {}", is_wrong ? "WRONG, it is" : "it is", name_of(expected));
    }
    return diagnosis.sentence.empty() ? text : text + "\n    " + diagnosis.sentence;
  }

  void try_sound(Session& session, const TargetInfo& target, bool large) {
    Hunt result;
    hunt(session, target.name, &Plan::ordinary, options_.cases.value_or(default_sound_cases),
         result);
    if (large && !result.failure) {
      const std::int64_t ordinary = result.cases;
      result.last_skip = "its domain, the device or --dtype rules it out";
      hunt(session, target.name, &Plan::large, 1, result, 1);
      sound_large_ += result.cases - ordinary;
      if (result.cases == ordinary) {
        console_.print(fmt::format("No large case of {}; {}\n", target.name, result.last_skip));
      }
    }
    sound_cases_ += result.cases;
    sound_past_32_bits_ += result.past_32_bits;
    if (result.failure) {
      ++false_alarms_;
      console_.print(fmt::format("FALSE ALARM {}: {}\n  {}\n", target.name,
                                 result.failure->verdict.detail, result.replay));
    }
  }

  Options options_;
  Console& console_;
  std::uint64_t seed_;
  std::map<int, Session>
      rigs_;  ///< Key 0 is the chosen device. Other keys are wave widths of the cpu device.
  bool on_gpu_ = false;
  bool large_ = false;
  int found_ = 0;
  int missed_ = 0;
  int untried_ = 0;
  int named_ = 0;
  int unlisted_ = 0;  ///< Specimens whose fault has none of the listed causes.
  int unnamed_ = 0;
  int misnamed_ = 0;
  int false_alarms_ = 0;
  std::int64_t sound_cases_ = 0;
  std::int64_t sound_large_ = 0;
  std::int64_t sound_past_32_bits_ = 0;
};

}  // namespace

int selftest_command(const Options& options, Console& console) {
  return Selftest(options, console).run();
}

}  // namespace ulpfuzz
