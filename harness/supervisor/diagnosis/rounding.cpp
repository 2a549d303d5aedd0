#include "harness/supervisor/diagnosis/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"
#include "generators/values/program.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/severity.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

/// The coarsest model.
constexpr Rounding coarsest = {few, Narrow::bf16};
/// A failure may exceed that fit by these factors, since a run has more elements and kinds of
/// values than the probes have. `accept` takes the least that covers every failure.
constexpr std::array margins = {1.5, close_margin, 4.0, 8.0};
/// Values that f16 holds with few bits or none, although they are far from the end of f32.
const Values underflowing_halves = {Pattern::wide, {-22, -18, 0}};

/// The budget's own roundings, as a share of the scale.
double own_share(const ExperimentRunner& lab, const Case& test) {
  const Budget& budget = lab.subject().budget;
  return Rounding{budget.steps, budget.narrow}.share(test.outputs.front().dtype);
}

/// For a running value, the model grows with the line, as its worst case does.
Rounding model_for(const ExperimentRunner& lab, const Case& test, const Diagnosis& fault) {
  const auto terms = static_cast<double>(term_count(test, lab.signature()));
  return fault.rounding.times(fault.cause == Cause::narrow_accumulator
                                  ? std::max(terms / static_cast<double>(fault.size), 1.0)
                                  : 1);
}

/// Whether the result is the exact one for inputs that are off by `share`. The budget leaves out
/// how much an op magnifies the rounding of its inputs, as sin(1e5) does.
bool is_right_for_nearby_inputs(ExperimentRunner& lab, const Experiment& failing, double share) {
  constexpr std::uint64_t whole_tries = 6;
  constexpr std::uint64_t tries = 9;
  const Experiment alone = worst_alone(lab, failing).value_or(failing);
  const Element& worst = *lab.run(alone).worst;
  double change = 0;
  double error = 0;
  for (std::uint64_t key = 1; key <= tries && std::isnormal(worst.errors.abs); ++key) {
    // The smaller moves stay where the result has not saturated.
    const double reach = share / std::pow(few, key > whole_tries ? key - whole_tries : 0);
    std::uint64_t count = 0;
    const Case moved = with_mapped_values(
        spelled_out(alone.test, most_listed_values), [&](double value, const FloatFormat& format) {
          const double part = 2 * draws::unit(random_word(key << 32, ++count)) - 1;
          return std::clamp(value * (1 + part * reach), -std::max(format.largest, -value),
                            std::max(format.largest, value));
        });
    if (const std::optional<ElementValues> near = read_worst_with(lab, alone, moved)) {
      change = std::max(change, std::abs(near->exact - value_of(worst.exact)));
      error = near->exact == value_of(worst.exact)
                  ? error
                  : std::max(error, std::abs(near->got - near->exact));
    }
  }
  // A result that is wrong only at a jump is as near to the exact ones, but has no errors beside
  // it.
  return change > 0 && worst.errors.abs <= 2 * change && error >= worst.errors.abs / (few * few) &&
         (worst.errors.rel >= harmful_share || texture_of(lab, alone) != Texture::steady);
}

/// Whether a failure passes under a wider budget. That budget also excuses more elements, which
/// says nothing about a NaN among them.
bool is_covered(ExperimentRunner& lab, const Verdict& failure, const Experiment& wider) {
  return !lab.fails(wider) &&
         (std::isfinite(value_of(failure.worst->got) - value_of(failure.worst->exact)) ||
          lab.run(wider).counts.excused <= failure.counts.excused);
}

/// An exact case allows no error under any budget, so its bound is worked out here.
bool is_within_rounded_terms(const ExperimentRunner& lab, const Case& test, const Element& worst,
                             double share) {
  const double largest = magnitudes_of(test).most;
  const double term =
      lab.signature().combination == Combination::products ? largest * largest : largest;
  return adds_its_terms(lab.signature()) && std::isnormal(worst.errors.abs) &&
         worst.errors.abs <= share * term * worst.terms;
}

/// A narrow format rounds subnormals to even fewer bits, the least of them to 0, and the largest
/// values to infinity. Only what it rounds to 0 can give a NaN or an infinity.
bool is_lost_to_the_narrow_range(ExperimentRunner& lab, const Verdict& failure,
                                 const Experiment& wider, double share) {
  // Within the op, such an error is as small as both a flush and a rounding to bf16 allow.
  if (lab.fails(wider) && lab.run(wider).symptom == Symptom::inaccurate &&
      lab.passes(wider.with(&Conditions::flushing, true)) &&
      lab.passes(wider.with(&Conditions::rounding, coarsest))) {
    return true;
  }
  const auto with_subnormals_from = [&](double part) {
    return wider.with(with_mapped_values(wider.test, [&](double value, const FloatFormat& format) {
      // No narrower format has the range of f16, so what overflows from there is no rounding.
      const double most = format.largest / (format.largest > format_of(Dtype::f16).largest ? 2 : 1);
      const double size = std::clamp(std::abs(value), format.smallest_normal() * part, most);
      return value == 0 || !std::isfinite(value) ? value : std::copysign(size, value);
    }));
  };
  const Experiment held = with_subnormals_from(0.5);
  const Experiment kept = with_subnormals_from(few * share);
  return lab.passes(held) && is_covered(lab, failure, held) &&
         !(lab.fails(kept) && lab.run(kept).symptom == Symptom::non_finite);
}

/// Whether the rounding explains a failure in a way that no budget can express.
bool is_beyond_budgets(ExperimentRunner& lab, const Experiment& failing, const Experiment& wider,
                       const Rounding& model) {
  const Dtype output = failing.test.outputs.front().dtype;
  const double compute = format_of(output == Dtype::f64 ? output : Dtype::f32).roundoff();
  const double share = model.share(output) + own_share(lab, failing.test);
  const Experiment& left = is_of_values(lab.run(wider)) ? wider : failing;
  const Element& worst = *lab.run(left).worst;
  const bool is_exact_case = model.steps > 0 && worst.allowed == lab.run(failing).worst->allowed;
  return (is_exact_case && is_within_rounded_terms(lab, failing.test, worst, share * few)) ||
         (share > 0 && is_lost_to_the_narrow_range(lab, lab.run(failing), wider, share)) ||
         is_right_for_nearby_inputs(lab, left, few * std::max(share, few * compute));
}

/// A probe which shows that there is more to a failure than the rounding that seems to explain it.
std::optional<Experiment> counterexample(ExperimentRunner& lab, const Experiment& failing,
                                         const Diagnosis& fault) {
  const Signature& signature = lab.signature();
  const bool accumulates = fault.cause == Cause::narrow_accumulator;
  // Only in a plain sum do the zeros among exact values leave a running value alone.
  const Rounding allowed = adds_its_terms(signature) && !signature.has_other_steps
                               ? fault.rounding
                               : model_for(lab, failing.test, fault);
  Experiment exact = under(with_exact_values(lab, failing), allowed.times(margins.back()));
  if (!(accumulates && broadcasts_an_input(failing.test)) && lab.fails(exact)) {
    return exact;
  }
  // The scale of a long sum exceeds its result, and so may the model's allowance.
  const Experiment usual = with_usual_lines(lab, failing.test);
  const bool may_stall = accumulates && term_count(failing.test, signature) > few_terms;
  const bool is_ruined =
      !may_stall && !is_small(lab.run(failing)) && lab.fails(usual) && !is_small(lab.run(usual));
  return is_ruined ? std::optional(usual) : std::nullopt;
}

}  // namespace

bool adds_its_terms(const Signature& signature) {
  return signature.combination == Combination::sum ||
         signature.combination == Combination::products ||
         (signature.combination == Combination::moments && !signature.squares_terms);
}

Experiment under(const Experiment& experiment, const Rounding& rounding) {
  const Dtype output = experiment.test.outputs.front().dtype;
  const bool is_wider = rounding.share(output) >= experiment.conditions.rounding.share(output);
  return is_wider ? experiment.with(&Conditions::rounding, rounding) : experiment;
}

bool magnifies_own_roundings(ExperimentRunner& lab, const Experiment& failing) {
  const double own = own_share(lab, failing.test);
  return own > 0 && is_right_for_nearby_inputs(lab, failing, few * own);
}

Rounding plausible_rounding(const ExperimentRunner& lab, const Case& test) {
  const Budget& budget = lab.subject().budget;
  const bool has_own = budget.steps > 0 && budget.narrow != Narrow::output;
  Narrow narrow = has_own ? std::min(budget.narrow, Narrow::bf16) : Narrow::tf32;
  for (const Dtype dtype : typing_of(test)) {
    if (dtype == Dtype::f16 && narrow == Narrow::tf32) {
      narrow = Narrow::f16;
    } else if (!is_integer(dtype) && dtype != Dtype::f16 && bytes_of(dtype) < 4) {
      narrow = Narrow::bf16;
    }
  }
  // In a reference or a formula, a step of the budget is a rounding at every step of the op.
  return {narrow == Narrow::bf16 && lab.signature().has_other_steps ? few / 2 : few, narrow};
}

Rounding one_rounding(const ExperimentRunner& lab, const Case& test) {
  return {1, plausible_rounding(lab, test).narrow};
}

bool is_gross(ExperimentRunner& lab, const Experiment& failing) {
  return !is_of_values(lab.run(failing)) || lab.fails(under(failing, coarsest));
}

bool is_systematic(ExperimentRunner& lab, const Experiment& experiment) {
  const Rounding one = one_rounding(lab, experiment.test);
  const Experiment flushing = experiment.with(&Conditions::flushing, true);
  if (!lab.fails(experiment) || !is_of_values(lab.run(flushing))) {
    return false;
  }
  // A step of a formula's budget is a rounding at each of its steps, which can add up to many.
  const bool is_large =
      lab.run(flushing).relative_diff > one.times(few).share(experiment.test.outputs[0].dtype);
  const Experiment strict = under(flushing, one);
  return is_of_values(lab.run(strict)) ? texture_of(lab, strict) == Texture::steady
                                       : is_large && texture_of(lab, flushing) == Texture::steady;
}

std::optional<Diagnosis> fit_rounding(ExperimentRunner& lab, const Experiment& failing) {
  if (!is_of_values(lab.run(failing)) || is_integer(failing.test.dtype())) {
    return std::nullopt;
  }
  std::optional<Diagnosis> fault = measure_rounding(lab, failing);
  // Plain values may pass, and yet the budget's own roundings or an intrinsic's be magnified.
  if (!fault) {
    return Diagnosis{Cause::reduced_precision,
                     "the result is right for inputs that are a few roundings from these"};
  }
  // TF32 and f16 have the same bits, but f16 loses them far above the subnormals of f32.
  const auto underflows = [&](const Experiment& probe) {
    const Rounding widest = model_for(lab, probe.test, *fault).times(margins.back());
    return !is_big(probe.test, lab.signature()) &&
           lab.fails(under(probe, widest).with(&Conditions::flushing, true)) &&
           lab.passes(under(probe, {widest.steps, Narrow::f16}));
  };
  std::vector<Experiment> probes = ordinary_probes(lab, failing);
  probes.push_back(failing);
  probes.push_back(
      with_values(lab, with_terms(lab, failing, 2), underflowing_halves, plain_values));
  if (fault->rounding.narrow == Narrow::tf32 && std::ranges::any_of(probes, underflows)) {
    fault->rounding.narrow = Narrow::f16;
  }
  return fault;
}

Attempt allow_rounding(ExperimentRunner& lab, const Experiment& failing, const Diagnosis& fault) {
  if (!is_of_values(lab.run(failing))) {
    return {failing};
  }
  const Rounding model = model_for(lab, failing.test, fault);
  Experiment wider = failing;
  for (const double margin : margins) {
    wider = under(failing, model.times(margin));
    // A formula needs a known entry for such failures anyway, so they need not widen its budget.
    const bool is_wide_enough =
        margin == margins.back() || (margin == close_margin && lab.signature().has_other_steps);
    if (is_covered(lab, lab.run(failing), wider) ||
        (is_wide_enough && is_beyond_budgets(lab, failing, wider, model))) {
      const std::optional<Experiment> other = counterexample(lab, failing, fault);
      return {other.value_or(wider), !other};
    }
  }
  return {lab.fails(wider) ? wider : failing};
}

}  // namespace ulpfuzz
