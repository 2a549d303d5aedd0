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
  bool unsigned_zeros = false;  ///< or a zero have either sign.
  bool narrow_waves = false;    ///< Of 32, where the run's are 64 wide.
  Cleared cleared = Cleared::nothing;
};

/// These are looked for only in a case whose values are right.
inline bool breaks_calling_rules(Symptom symptom) {
  return symptom == Symptom::aliased || symptom == Symptom::wrong_stream ||
         symptom == Symptom::default_stream;
}

/// The other symptoms show in the call itself, so their experiments need no oracle.
inline bool needs_judging(Symptom symptom) {
  return symptom <= Symptom::unwritten || symptom == Symptom::nondeterministic ||
         breaks_calling_rules(symptom);
}

/// Thrown in place of an experiment once the turn is over.
struct Paused {};

class ExperimentRunner {
 public:
  /// `narrow_session` gives the session for waves of 32, or null if there is none.
  /// A `stepwise` runner never looks at the clock, so that its findings repeat.
  ExperimentRunner(Session& session, const TargetDtype& subject,
                   std::function<Session*()> narrow_session, bool stepwise = false)
      : session_(session),
        subject_(subject),
        contents_(*subject.signature),
        narrow_session_(std::move(narrow_session)),
        stepwise_(stepwise) {}

  [[nodiscard]] bool is_stepwise() const { return stepwise_; }
  /// What the experiments so far would take on a typical machine.
  [[nodiscard]] double nominal_seconds() const { return nominal_seconds_; }

  [[nodiscard]] const TargetDtype& subject() const { return subject_; }
  [[nodiscard]] const Signature& signature() const { return *subject_.signature; }
  [[nodiscard]] const Domain& domain() const { return subject_.target->domain; }
  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] std::string line(const Case& test) const { return to_line(test, signature()); }

  /// One new experiment is always allowed, and more for a few milliseconds.
  void begin_turn(Clock::time_point deadline);

  /// Needs no experiment for a verdict that is known already. Experiments may then use values like
  /// those of this case, even if the op declares other contents.
  void remember(const Failure& failure);

  /// A case that cannot run, or that breaks the op's declared contents, is a skip. Throws Paused.
  const Verdict& run(const Case& test, const Conditions& conditions = {});

  /// A pass in which every element was excused shows nothing, and does not count.
  bool passes(const Case& test, const Conditions& conditions = {});
  bool fails(const Case& test, const Conditions& conditions = {}) {
    return run(test, conditions).outcome == Outcome::fail;
  }

  std::optional<Failure> failing_as(const Case& test, Symptom symptom) {
    return fails(test) && run(test).symptom == symptom ? std::optional(Failure{test, run(test)})
                                                       : std::nullopt;
  }

  /// The error beyond the output's rounding, over the scale. 1 for a fault that is no mere error.
  [[nodiscard]] double loss(const Case& test, const Verdict& verdict) const;
  double loss(const Case& test) { return loss(test, run(test)); }

  /// Whether it fails by more than the rounding of any format explains.
  bool fails_grossly(const Case& test) { return fails(test) && loss(test) >= gross_loss; }

  static constexpr double gross_loss = 1.0 / 12;

 private:
  [[nodiscard]] std::string key_of(const Case& test, const Conditions& conditions) const;

  [[nodiscard]] double nominal_cost(const Case& test, const Conditions& conditions,
                                    const Verdict& verdict) const;

  Session& session_;
  TargetDtype subject_;
  Contents contents_;
  std::function<Session*()> narrow_session_;
  bool stepwise_;
  double nominal_seconds_ = 0;
  double nominal_turn_ends_ = 0;
  std::map<std::string, Verdict> results_;
  Clock::time_point deadline_;
  std::optional<Clock::time_point> turn_ends_;
};

}  // namespace ulpfuzz
