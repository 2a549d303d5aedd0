#include "harness/supervisor/diagnosis/experiment_runner.hpp"

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "core/util/errors.hpp"
#include "generators/mutate/reshape.hpp"
#include "harness/supervisor/cases/pacing.hpp"

namespace ulpfuzz {
namespace {

/// Fuzzing waits this long for a turn of diagnosis. In a stepwise run nothing waits, and turns only
/// bound an investigation.
constexpr double turn_seconds = 0.05;
constexpr double stepwise_turn_seconds = 1;

/// The bound on a mean is over seven standard deviations. A mean at twice its bound fails again in
/// every run, where one at the bound fails in half of them.
constexpr double clear_margin = 2;

// Nominal costs, in seconds.
constexpr double cost_of_a_call = 2e-3;
constexpr double cost_of_a_term_on_cpu = 1e-8;
constexpr double cost_of_a_term_on_gpu = 2e-11;
constexpr double cost_of_judging_a_term = 1e-9;
constexpr double cost_of_compiling = 0.25;
constexpr double cost_of_a_new_worker = 0.25;

/// Returns null if a plugin was built for wide waves alone.
std::unique_ptr<Session> with_narrow_waves(const Session& session) {
  Options options = session.options();
  options.wave_width = 32;
  options.device = "cpu";
  try {
    auto narrow = std::make_unique<Session>(options, session.console());
    const bool runs = std::ranges::all_of(narrow->capabilities().targets, [](const auto& target) {
      return runs_on(target, "cpu", 32) || target.device != "cpu";
    });
    return runs ? std::move(narrow) : nullptr;
  } catch (const UsageError&) {
    return nullptr;
  }
}

const Verdict& impossible() {
  static const Verdict skip = Verdict::skip(std::string(outside_the_domain), "");
  return skip;
}

}  // namespace

TrialSite site_of(Session& session) {
  const auto run = [&session, narrow = std::make_shared<std::optional<std::unique_ptr<Session>>>()](
                       const TrialOptions& order, const std::string& line, bool narrow_waves,
                       Clock::time_point deadline) -> std::optional<Verdict> {
    if (order.target.ends_with(reference_run_suffix) &&
        std::ranges::count(session.capabilities().reference_runs, order.target) == 0) {
      return impossible();
    }
    if (narrow_waves && !*narrow) {
      *narrow = with_narrow_waves(session);
    }
    Session* const chosen = narrow_waves ? (*narrow)->get() : &session;
    return chosen == nullptr ? impossible() : chosen->client().run_one(order, line, deadline);
  };
  return {run, session.capabilities().device.kind() == "cpu", session.wave_width(),
          session.timeout_seconds(), session.client().settings().compile_timeout_seconds};
}

ExperimentRunner::ExperimentRunner(TrialSite site, const TargetDtype& subject,
                                   const Failure& failure, bool stepwise)
    : site_(std::move(site)),
      subject_(subject),
      contents_(*subject.signature),
      keeps_contents_(contents_.hold_in(failure.test)),
      stepwise_(stepwise),
      least_margin_(std::min(failure.verdict.errors.budget_used, clear_margin)) {
  contents_.admit(failure.test);
  results_[key_of({failure.test})] = failure.verdict;
}

void ExperimentRunner::begin_turn(Clock::time_point deadline) {
  deadline_ = deadline;
  turn_ends_ = seconds_ + (stepwise_ ? stepwise_turn_seconds : turn_seconds);
}

double ExperimentRunner::nominal_cost(const Experiment& experiment, const Verdict& verdict) const {
  const auto shows = [&](Symptom symptom) {
    return verdict.outcome == Outcome::fail && verdict.symptom == symptom;
  };
  const Case& test = experiment.test;
  const auto judged = experiment.conditions.judged ? judged_effort(test, signature()) : 0;
  return cost_of_a_call + cost_of_judging_a_term * static_cast<double>(judged) +
         (site_.on_cpu ? cost_of_a_term_on_cpu : cost_of_a_term_on_gpu) *
             static_cast<double>(effort_of(test, signature())) +
         (subject_.target->compiles ? cost_of_compiling : 0) +
         (shows(Symptom::crash) || shows(Symptom::out_of_bounds) ? cost_of_a_new_worker : 0) +
         (shows(Symptom::hang) ? site_.timeout_seconds : 0);
}

std::string ExperimentRunner::key_of(const Experiment& experiment) const {
  const Conditions& c = experiment.conditions;
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", line(experiment.test), c.judged,
                     c.schedule, c.repeat, c.flushing, c.unsigned_zeros, c.rounding.steps,
                     name_of(c.rounding.narrow), c.narrow_waves,
                     c.watched ? fmt::format("{}[{}]", c.watched->output, c.watched->index) : "",
                     c.of_reference, static_cast<int>(c.cleared));
}

const Verdict& ExperimentRunner::run(const Experiment& experiment) {
  const auto& [test, conditions] = experiment;
  if (!conditions.of_reference &&
      (!is_runnable(test, signature(), *subject_.target) || !contents_.hold_in(test))) {
    return impossible();
  }
  const std::string key = key_of(experiment);
  if (const auto known = results_.find(key); known != results_.end()) {
    return known->second;
  }
  if (seconds_ > turn_ends_) {
    throw Paused();
  }
  TrialOptions order{
      .target =
          subject_.target->name + std::string(conditions.of_reference ? reference_run_suffix : ""),
      .budget = with_roundings(subject_.budget, conditions.rounding, test.outputs.front().dtype),
      .records = unbeatable_records(),
      .judge = conditions.judged,
      .schedule = conditions.schedule,
      .cleared = conditions.cleared,
      .watched = conditions.watched};
  order.budget.flush_subnormals = order.budget.flush_subnormals || conditions.flushing;
  order.budget.signed_zeros = order.budget.signed_zeros && !conditions.unsigned_zeros;
  const Clock::time_point start = Clock::now();
  const auto verdict = site_.run(order, line(test), conditions.narrow_waves, deadline_);
  if (!verdict) {
    throw Paused();
  }
  seconds_ += stepwise_ ? nominal_cost(experiment, *verdict) : seconds_since(start);
  return results_[key] = *verdict;
}

bool ExperimentRunner::fails(const Experiment& experiment) {
  const Verdict& verdict = run(experiment);
  const bool is_of_a_mean =
      verdict.symptom == Symptom::inaccurate && !verdict.worst && verdict.errors.budget_used > 0;
  return verdict.outcome == Outcome::fail &&
         !(is_of_a_mean && verdict.errors.budget_used < least_margin_);
}

bool ExperimentRunner::passes(const Experiment& experiment) {
  const Verdict& verdict = run(experiment);
  return verdict.outcome == Outcome::pass &&
         (verdict.counts.checked > 0 || verdict.counts.excused == 0);
}

}  // namespace ulpfuzz
