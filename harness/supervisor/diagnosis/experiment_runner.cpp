#include "harness/supervisor/diagnosis/experiment_runner.hpp"

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/cases/pacing.hpp"

namespace ulpfuzz {
namespace {

constexpr double turn_seconds = 0.05;

}  // namespace

void ExperimentRunner::begin_turn(Clock::time_point deadline) {
  deadline_ = deadline;
  turn_ends_.reset();
  nominal_turn_ends_ = nominal_seconds_ + turn_seconds;
}

double ExperimentRunner::nominal_cost(const Case& test, const Conditions& conditions,
                                      const Verdict& verdict) const {
  const TargetInfo& target = *subject_.target;
  const bool failed = verdict.outcome == Outcome::fail;
  const double for_each_term = session_.capabilities().device.kind() == "cuda" ? 2e-11 : 1e-8;
  double seconds = 2e-3 + for_each_term * static_cast<double>(effort_of(test, signature()));
  seconds += conditions.judged ? 1e-9 * static_cast<double>(judged_effort(test, signature())) : 0;
  seconds += target.compiles ? 0.25 : 0;
  // These may cost a new worker.
  seconds +=
      failed && (verdict.symptom == Symptom::crash || verdict.symptom == Symptom::out_of_bounds)
          ? 0.25
          : 0;
  return seconds + (failed && verdict.symptom == Symptom::hang ? session_.timeout_seconds() : 0);
}

std::string ExperimentRunner::key_of(const Case& test, const Conditions& conditions) const {
  return fmt::format("{} {} {} {} {} {} {} {}", line(test), conditions.judged, conditions.schedule,
                     conditions.repeat, conditions.flushing, conditions.unsigned_zeros,
                     conditions.narrow_waves, static_cast<int>(conditions.cleared));
}

void ExperimentRunner::remember(const Failure& failure) {
  contents_.admit(failure.test);
  results_[key_of(failure.test, {})] = failure.verdict;
}

const Verdict& ExperimentRunner::run(const Case& test, const Conditions& conditions) {
  static const Verdict impossible = Verdict::skip(std::string(outside_the_domain), "");
  if (!is_runnable(test, signature(), *subject_.target) || !contents_.hold_in(test)) {
    return impossible;
  }
  const std::string key = key_of(test, conditions);
  if (const auto known = results_.find(key); known != results_.end()) {
    return known->second;
  }
  Session* const session = conditions.narrow_waves ? narrow_session_() : &session_;
  if (session == nullptr) {
    return impossible;
  }
  if (stepwise_ ? nominal_seconds_ > nominal_turn_ends_
                : turn_ends_ && Clock::now() > *turn_ends_) {
    throw Paused();
  }
  turn_ends_ = turn_ends_.value_or(after(Clock::now(), turn_seconds));

  TrialOptions order{.target = subject_.target->name,
                     .budget = subject_.budget,
                     .records = unbeatable_records(),
                     .judge = conditions.judged,
                     .schedule = conditions.schedule,
                     .cleared = conditions.cleared};
  order.budget.flush_subnormals = order.budget.flush_subnormals || conditions.flushing;
  order.budget.signed_zeros = order.budget.signed_zeros && !conditions.unsigned_zeros;
  const std::optional<Verdict> verdict = session->client().run_one(order, line(test), deadline_);
  if (!verdict) {
    throw Paused();
  }
  nominal_seconds_ += nominal_cost(test, conditions, *verdict);
  return results_[key] = *verdict;
}

bool ExperimentRunner::passes(const Case& test, const Conditions& conditions) {
  const Verdict& verdict = run(test, conditions);
  return verdict.outcome == Outcome::pass &&
         (verdict.counts.checked > 0 || verdict.counts.excused == 0);
}

double ExperimentRunner::loss(const Case& test, const Verdict& verdict) const {
  if (verdict.outcome == Outcome::fail && verdict.symptom != Symptom::inaccurate) {
    return 1;
  }
  const Dtype compute = test.outputs.front().dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32;
  return std::min(verdict.errors.units_used * format_of(compute).roundoff(), 1.0);
}

}  // namespace ulpfuzz
