// Runs the experiments on one failure. Diagnosis is written as plain functions that call it. They
// are run again from the start for each turn that they get, and this class remembers its results.
#pragma once

#include <functional>
#include <map>

#include "generators/values/contents.hpp"
#include "harness/supervisor/results/diagnosis.hpp"
#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

/// What an experiment can change besides the case.
struct Conditions {
  bool judged = true;  ///< If not, only faults of the call itself show.
  std::uint64_t schedule = 0;
  int repeat = 0;               ///< Each is a run of its own.
  bool flushing = false;        ///< The budget lets subnormals be flushed,
  bool unsigned_zeros = false;  ///< or a zero have either sign,
  Rounding rounding = {};       ///< or allows these roundings beside its own.
  bool narrow_waves = false;    ///< Of 32, where the run's are 64 wide.
  bool of_reference = false;    ///< The op's own reference runs in place of the target.
  Cleared cleared = Cleared::nothing;
  std::optional<Watched> watched = {};
};

struct Experiment {
  Case test;
  Conditions conditions = {};

  [[nodiscard]] Experiment with(Case other) const { return {std::move(other), conditions}; }

  template <class Value>
  [[nodiscard]] Experiment with(Value Conditions::* condition, Value value) const {
    Experiment changed = *this;
    changed.conditions.*condition = std::move(value);
    return changed;
  }
};

/// Whether the target returned, and its values are what is wrong.
inline bool is_of_values(const Verdict& verdict) {
  return verdict.outcome == Outcome::fail && verdict.symptom <= Symptom::non_finite &&
         verdict.worst;
}

/// The other symptoms show in the call itself, so their experiments need no oracle.
inline bool needs_judging(Symptom symptom) {
  return symptom <= Symptom::unwritten || symptom == Symptom::nondeterministic ||
         symptom >= Symptom::aliased;
}

/// Where experiments run: in a session's workers, or in a unit test.
struct TrialSite {
  /// Returns nothing if the deadline or an interrupt came first.
  std::function<std::optional<Verdict>(const TrialOptions& order, const std::string& line,
                                       bool narrow_waves, Clock::time_point deadline)>
      run;
  bool on_cpu = true;
  int wave_width = 32;
  double timeout_seconds = 0;
  double compile_timeout_seconds = 0;
};

/// For waves of 32, it starts a second session when they are first asked for.
TrialSite site_of(Session& session);

/// Thrown in place of an experiment once the turn is over.
struct Paused {};

class ExperimentRunner {
 public:
  /// Experiments may use values like those of the failure, even if the op declares other contents.
  /// A `stepwise` runner never looks at the clock, so that its findings repeat.
  ExperimentRunner(TrialSite site, const TargetDtype& subject, const Failure& failure,
                   bool stepwise);

  /// What the experiments so far took. A stepwise runner counts what a typical machine would take.
  [[nodiscard]] double seconds() const { return seconds_; }

  [[nodiscard]] const TargetDtype& subject() const { return subject_; }
  [[nodiscard]] const Signature& signature() const { return *subject_.signature; }
  [[nodiscard]] const Domain& domain() const { return subject_.target->domain; }
  [[nodiscard]] const TrialSite& site() const { return site_; }
  [[nodiscard]] std::string line(const Case& test) const { return to_line(test, signature()); }

  /// Keeps a changed case within the op's contents, unless the failure itself was outside them.
  [[nodiscard]] Case confined(Case test) const {
    return keeps_contents_ ? within_contents(std::move(test), signature()) : test;
  }

  /// One new experiment is always allowed, and more for a short while.
  void begin_turn(Clock::time_point deadline);

  /// A case that cannot run, or that breaks the op's declared contents, is a skip. Throws Paused.
  const Verdict& run(const Experiment& experiment);

  /// A pass in which every element was excused shows nothing, and does not count.
  bool passes(const Experiment& experiment);

  /// The mean of a random output fails only by a clear margin, or by that of the first failure.
  bool fails(const Experiment& experiment);

 private:
  [[nodiscard]] std::string key_of(const Experiment& experiment) const;
  [[nodiscard]] double nominal_cost(const Experiment& experiment, const Verdict& verdict) const;

  TrialSite site_;
  TargetDtype subject_;
  Contents contents_;
  bool keeps_contents_;
  bool stepwise_;
  double least_margin_;
  double seconds_ = 0;
  double turn_ends_ = 0;
  std::map<std::string, Verdict> results_;
  Clock::time_point deadline_ = no_deadline;
};

}  // namespace ulpfuzz
