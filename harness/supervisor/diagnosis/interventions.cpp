#include "harness/supervisor/diagnosis/interventions.hpp"

#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"
#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

struct Row {
  Cause cause;
  Control* control;  ///< Null if another row's control or the bisector names the cause.
  Intervention* intervention;
};

/// The mildest changes come first, so the last one that a failure needs is its gravest fault.
/// Cancellation passes for coarse rounding, so it is tried both before and beside that.
constexpr std::array<Row, 20> table = {{
    {Cause::cancellation, rounds_at_one, allow_rounding_at_one},
    {Cause::cancellation, loses_the_spread, centre_values},
    {Cause::reduced_precision, fit_rounding, allow_rounding},
    {Cause::reduced_precision, nullptr, allow_rounding_at_one},
    {Cause::narrow_accumulator, nullptr, allow_rounding},
    {Cause::race, depends_on_order, reorder_threads},
    {Cause::flush_to_zero, loses_subnormals, allow_flushing},
    {Cause::wave_width, depends_on_wave_width, narrow_the_waves},
    {Cause::uninitialised, reads_stale_memory, clear_memory},
    {Cause::race, errs_by_order, compare_orders},
    {Cause::special_values, mishandles_special_values, replace_special_values},
    {Cause::cancellation, rounds_at_one, allow_rounding_at_one},
    {Cause::cancellation, loses_the_spread, centre_values},
    {Cause::value_overflow, leaves_the_range, moderate_values},
    {Cause::alignment, depends_on_alignment, align_pointers},
    {Cause::layout, depends_on_layout, make_contiguous},
    {Cause::tail, depends_on_remainder, complete_the_tiles},
    {Cause::index_overflow, nullptr, scale_below_the_limit},
    {Cause::launch_limit, nullptr, scale_below_the_limit},
    {Cause::logic, is_wrong_on_few_values, try_ordinary_values},
}};

/// A failure that comes and goes would seem cured by any change.
bool is_intermittent(ExperimentRunner& lab, const Experiment& failing) {
  return !is_big(failing.test, lab.signature()) &&
         std::ranges::any_of(std::array{1, 2, 3}, [&](int n) {
           return lab.passes(failing.with(&Conditions::repeat, n));
         });
}

/// Infinities often stand for any large value. If so, the causes of large values should be tried.
Experiment with_finite_extremes_if_it_fails(ExperimentRunner& lab, const Experiment& failing) {
  // Near the largest value, a sound kernel may overflow too.
  for (const double power : {0.45, 1.0}) {
    const Experiment finite = failing.with(with_finite_extremes(failing.test, power));
    if (is_of_values(lab.run(failing)) && is_of_values(lab.run(finite))) {
      return finite;
    }
  }
  return failing;
}

/// A running value in f16 lacks range as well as bits, and that is one fault.
Attempt apply(const Row& row, ExperimentRunner& lab, const Experiment& failing,
              const Diagnosis& fault) {
  constexpr int bits_of_f16 = 11;
  Attempt attempt = row.intervention(lab, failing, fault);
  if (attempt.explains || fault.cause != Cause::narrow_accumulator ||
      fault.bits.value_or(0) < bits_of_f16 - 1) {
    return attempt;
  }
  const Experiment finite = with_finite_extremes_if_it_fails(lab, attempt.experiment);
  const Signature& signature = lab.signature();
  const auto [least, most] = magnitudes_of(finite.test);
  const bool multiplies = signature.squares_terms || signature.has_other_steps ||
                          signature.combination == Combination::products;
  const double sum =
      (multiplies ? most * most : most) * static_cast<double>(term_count(finite.test, signature));
  const bool may_leave_it = sum > format_of(Dtype::f16).largest / 2 || least < least_moderate;
  const Attempt moderated = may_leave_it ? moderate_values(lab, finite, fault) : attempt;
  return moderated.explains ? moderated : attempt;
}

/// In a reference or a formula, a budget's `steps` apply to each step. Beside a large mean, that
/// can excuse whole lines, and with them the NaN of a variance that has gone negative.
bool would_excuse_lines(ExperimentRunner& lab, const Case& like, const Rounding& rounding) {
  const Experiment offset = with_values(lab, with_terms(lab, {like}, few_terms),
                                        {Pattern::normal, {large_mean, 1}}, plain_values);
  const std::int64_t excused = lab.run(offset.with(&Conditions::rounding, rounding)).counts.excused;
  return excused > 0 && excused > lab.run(offset).counts.excused;
}

/// A hint, which excuses nothing.
void note_attribute(ExperimentRunner& lab, const Experiment& failing, Diagnosis& diagnosis) {
  const Signature& signature = lab.signature();
  for (std::size_t i = 0; i < signature.attributes.size(); ++i) {
    Case usual = failing.test;
    usual.attributes[i] = default_attribute(signature.attributes[i], usual.inputs.front().shape);
    try {
      derive_shapes(usual, signature);
    } catch (const UsageError&) {
      continue;  // The window no longer fits, or the groups do not divide.
    }
    if (lab.passes(failing.with(usual))) {
      diagnosis.sentence +=
          fmt::format("{}the same case passes with {}={}", diagnosis.sentence.empty() ? "" : "; ",
                      usual.attributes[i].name, spell_attribute(usual.attributes[i]));
      diagnosis.passing_case = lab.line(usual);
      return;
    }
  }
}

}  // namespace

Attempt first_passing(ExperimentRunner& lab, const Experiment& failing,
                      const std::vector<Experiment>& changes) {
  std::optional<Experiment> left;
  for (const Experiment& change : changes) {
    const Experiment kept = change.with(lab.confined(change.test));
    if (lab.run(kept).outcome == Outcome::pass) {
      return {kept, true};
    }
    left = !left && lab.fails(kept) ? kept : left;
  }
  return {left.value_or(failing)};
}

Diagnosis name_cause(ExperimentRunner& lab, const Experiment& failing) {
  const bool comes_and_goes = is_intermittent(lab, failing);
  Experiment left = comes_and_goes ? failing : with_finite_extremes_if_it_fails(lab, failing);
  bool mimics_logic = false;
  for (const Row& row : table) {
    const bool is_tried = row.control != nullptr && !(row.cause == Cause::logic && mimics_logic);
    std::optional<Diagnosis> fault = is_tried ? row.control(lab, left) : std::nullopt;
    const Attempt attempt = fault ? apply(row, lab, left, *fault) : Attempt{left};
    if (attempt.explains || (fault && row.cause == Cause::logic)) {
      if (row.cause == Cause::logic) {
        note_attribute(lab, left, *fault);
      } else if (lab.line(attempt.experiment.test) != lab.line(left.test) &&
                 lab.passes({attempt.experiment.test})) {
        fault->passing_case = lab.line(attempt.experiment.test);
      }
      return *fault;
    }
    if (row.cause == Cause::race && comes_and_goes) {
      return {.sentence = "the same case passed when it was run again"};
    }
    // The other interventions have to work beside the target's roundings. If allowing those would
    // only excuse the failure, they could pass for a fault of logic.
    if (fault && row.intervention == allow_rounding) {
      mimics_logic = fault->rounding.steps > 0 && &lab.run(attempt.experiment) == &lab.run(left);
      left = lab.fails(attempt.experiment) ? attempt.experiment : left;
    }
  }
  Diagnosis unknown;
  note_attribute(lab, left, unknown);
  return unknown;
}

std::optional<Remedy> remedy_for(ExperimentRunner& lab, const Case& test, const Match& found) {
  const Cause cause = found.fault == nullptr ? Cause::unknown : found.fault->cause;
  if (cause != Cause::reduced_precision && cause != Cause::flush_to_zero) {
    return std::nullopt;
  }
  const Rounding steps =
      cause == Cause::reduced_precision ? found.last.conditions.rounding : Rounding{};
  if (!lab.signature().has_other_steps) {
    return Remedy{steps, lab.fails(found.last.with(test))};
  }
  // No budget covers all that later steps make of a rounded input or of a flushed value.
  const Rounding usual = found.fault->rounding.times(close_margin);
  return Remedy{steps.steps > 0 && would_excuse_lines(lab, test, usual) ? Rounding{} : steps, true};
}

std::optional<Remedy> remedy_for(ExperimentRunner& lab, const Experiment& failing,
                                 const Diagnosis& fault) {
  if (fault.cause != Cause::reduced_precision && fault.cause != Cause::flush_to_zero) {
    return std::nullopt;
  }
  const Faults faults = {{fault.cause, fault}};
  const Values any = {Pattern::bits, {}};
  Remedy remedy;
  for (const Experiment& one : {failing, with_values(lab, with_terms(lab, failing, 1), any, any),
                                with_values(lab, with_terms(lab, failing, 4), any, any)}) {
    if (lab.fails(one)) {
      remedy.widen_to(remedy_for(lab, one.test, match(lab, one, faults)).value_or(Remedy{}));
    }
  }
  return remedy;
}

bool shows_logic_nearby(ExperimentRunner& lab, const Experiment& failing, Faults faults) {
  faults.erase(Cause::logic);
  const auto shows_it = [&](const Experiment& probe) {
    return is_systematic(lab, probe) && match(lab, probe, faults).fault == nullptr;
  };
  return std::ranges::any_of(ordinary_probes(lab, failing), shows_it) &&
         !needs_its_special_value(lab, failing);
}

Match match(ExperimentRunner& lab, const Experiment& failing, const Faults& faults) {
  Match found{.failing = failing, .last = failing};
  for (const Row& row : table) {
    const auto fault = faults.find(row.cause);
    if (fault == faults.end()) {
      continue;
    }
    Attempt attempt = apply(row, lab, found.failing, fault->second);
    if (!attempt.explains &&
        (row.cause == Cause::value_overflow || row.cause == Cause::cancellation)) {
      const Attempt finite =
          apply(row, lab, with_finite_extremes_if_it_fails(lab, found.failing), fault->second);
      attempt = finite.explains ? finite : attempt;
    }
    if (attempt.explains) {
      return {&fault->second, found.failing, attempt.experiment, found.before};
    }
    if (&lab.run(attempt.experiment) != &lab.run(found.failing)) {
      found = {nullptr, attempt.experiment, attempt.experiment, &fault->second};
    }
  }
  return found;
}

}  // namespace ulpfuzz
