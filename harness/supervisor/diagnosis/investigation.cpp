#include "harness/supervisor/diagnosis/investigation.hpp"

#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

constexpr int most_shrinking_steps = 2000;
constexpr double most_shrinking_seconds = 30;
/// Or four timeouts, if that is longer.
constexpr double most_explaining_seconds = 120;

/// A result that was repeated for other values. No change to the case's own says anything of that.
bool is_of_other_values(const Verdict& failure) {
  return failure.symptom <= Symptom::non_finite && !failure.worst;
}

}  // namespace

Investigation::Investigation(ExperimentRunner& lab, Failure failure, IsSameFault is_same_fault)
    : lab_(lab),
      start_(std::move(failure)),
      simplest_(start_),
      is_same_fault_(std::move(is_same_fault)) {
  lab.remember(start_);
}

bool Investigation::take_turn(Clock::time_point deadline) {
  const Session& session = lab_.session();
  const double longest_call = lab_.subject().target->compiles
                                  ? session.client().settings().compile_timeout_seconds
                                  : session.timeout_seconds();
  if (start_.verdict.symptom == Symptom::hang && deadline != no_deadline &&
      -seconds_since(deadline) < longest_call) {
    return true;
  }
  const Clock::time_point start = Clock::now();
  const double nominal_start = lab_.nominal_seconds();
  const Stage stage = stage_;
  lab_.begin_turn(deadline);
  try {
    if (stage == Stage::scaling) {
      scale_down();
    } else if (stage == Stage::bisecting) {
      bisect();
    } else if (stage == Stage::shrinking) {
      shrink_once();
    } else {
      explain();
    }
  } catch (const Paused&) {  // NOLINT(bugprone-empty-catch): the next turn goes on from here
  }
  seconds_ += lab_.is_stepwise() ? lab_.nominal_seconds() - nominal_start : seconds_since(start);
  if (stage_ == Stage::shrinking &&
      (steps_ >= most_shrinking_steps || seconds_ >= most_shrinking_seconds)) {
    stage_ = Stage::explaining;
  } else if (seconds_ >= std::max(most_explaining_seconds, 4 * session.timeout_seconds())) {
    stage_ = Stage::done;
  }
  if (stage_ != stage) {
    seconds_ = 0;
    start_ = simplest_;
    lab_.remember(start_);
  }
  return stage_ == Stage::done;
}

/// A costly case that fails at a small size too is shrunk from there. Otherwise it is bisected.
void Investigation::scale_down() {
  const Signature& signature = lab_.signature();
  const auto is_costly = [&](const Case& test) {
    return is_big(test, signature) || needs_pacing(test, lab_.subject());
  };
  for (const std::int64_t size : {1 << 12, 1 << 17, 1 << 21, 1 << 26}) {
    if (!is_costly(start_.test)) {
      break;
    }
    const bool is_view = largest_span(start_.test) / 64 > largest_operand(start_.test);
    const Case smaller = scaled_down(is_view ? made_contiguous(start_.test) : start_.test,
                                     signature, *lab_.subject().target, size);
    if (largest_span(smaller) < largest_span(start_.test) && lab_.fails(smaller) &&
        is_same_fault_({smaller, lab_.run(smaller)})) {
      simplest_ = {smaller, lab_.run(smaller)};
      break;
    }
  }
  // A gross error that rounding cannot explain must not shrink into one that it can.
  stays_gross_ = simplest_.verdict.symptom == Symptom::inaccurate && !is_costly(simplest_.test) &&
                 !is_of_rounding_size(lab_, simplest_) && !is_structural(lab_, simplest_.test);
  stage_ = is_costly(simplest_.test) ? Stage::bisecting : Stage::shrinking;
}

Diagnosis Investigation::by_size() {
  const auto threshold =
      find_threshold(lab_, start_, [&](const Failure& smaller) { simplest_ = smaller; });
  return threshold ? explain_threshold(lab_, *threshold) : Diagnosis{};
}

void Investigation::bisect() {
  const Diagnosis diagnosis = by_size();
  const bool is_small = !is_big(simplest_.test, lab_.signature());
  if (diagnosis.cause == Cause::unknown && is_small) {
    stage_ = Stage::shrinking;
    return;
  }
  diagnosis_ = diagnosis;
  const bool is_over =
      diagnosis.cause != Cause::unknown || largest_operand(simplest_.test) > 1 << 28;
  stage_ = is_over ? Stage::done : Stage::explaining;
}

std::optional<Shape> Investigation::wrong_position() const {
  const std::optional<Element>& element = simplest_.verdict.worst;
  const bool of_first_output = element && element->output == lab_.signature().outputs.front().name;
  return of_first_output ? std::optional(element->position) : std::nullopt;
}

void Investigation::shrink_once() {
  if (!shrinker_) {
    shrinker_.emplace(simplest_.test, lab_.signature(), *lab_.subject().target, wrong_position());
  }
  candidate_ = candidate_ ? candidate_ : shrinker_->next_candidate();
  if (!candidate_) {
    stage_ = Stage::explaining;
    return;
  }
  const Symptom symptom = start_.verdict.symptom;
  const Failure tried{*candidate_, lab_.run(*candidate_, {.judged = needs_judging(symptom)})};
  const bool looks_alike =
      tried.verdict.outcome == Outcome::fail && tried.verdict.symptom == symptom &&
      is_of_other_values(tried.verdict) == is_of_other_values(start_.verdict) &&
      (!stays_gross_ || lab_.loss(tried.test, tried.verdict) >= ExperimentRunner::gross_loss);
  if (looks_alike && is_same_fault_(tried)) {
    simplest_ = tried;
    shrinker_->accept(wrong_position());
  }
  candidate_.reset();
  ++steps_;
}

void Investigation::explain() {
  const auto conclude = [&](Diagnosis diagnosis) {
    diagnosis_ = std::move(diagnosis);
    stage_ = Stage::done;
  };
  Failure failure = start_;
  if (failure.verdict.symptom == Symptom::hang || is_of_other_values(failure.verdict)) {
    return conclude(diagnosis_);
  }
  if (breaks_calling_rules(failure.verdict.symptom)) {
    return conclude(by_race(lab_, failure).value_or(diagnosis_));
  }
  // If it comes and goes, any change would seem to cure it.
  for (int repeat = 1; repeat <= 3 && largest_operand(failure.test) < 1 << 22; ++repeat) {
    if (lab_.passes(failure.test, {.repeat = repeat})) {
      return conclude(
          by_race(lab_, failure)
              .value_or(Diagnosis{.sentence = "the same case passed when it was run again"}));
    }
  }
  if (const auto finite = with_finite_values(lab_, failure); finite && is_same_fault_(*finite)) {
    failure = simplest_ = *finite;
  }
  for (const auto by : {by_wave_width, by_race, by_alignment, by_layout, by_subnormals,
                        by_special_values, by_range_of_accumulator, by_overflow, by_rounding}) {
    if (Explanation explanation = by(lab_, failure)) {
      return conclude(*explanation);
    }
  }
  if (!is_big(failure.test, lab_.signature()) && is_structural(lab_, failure.test)) {
    diagnosis_ = by_size();
  }
  // A race that never passed at the first size may do so at the threshold.
  for (const auto by : {by_race, by_tail, by_stale_memory, by_varying_error, by_attribute}) {
    if (Explanation last =
            diagnosis_.cause == Cause::unknown ? by(lab_, simplest_) : std::nullopt) {
      return conclude(*last);
    }
  }
  conclude(diagnosis_);
}

}  // namespace ulpfuzz
