#include "harness/supervisor/diagnosis/rounding.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"
#include "generators/values/program.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/severity.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "reports/render/spelling.hpp"

namespace ulpfuzz {
namespace {

/// "A few" roundings. A product of two truncated factors is off by four.
constexpr double few = 4;
/// The coarsest model is a few roundings to bf16, and the finest is one to f64.
constexpr int fewest_bits = 6;
constexpr int most_bits = 53;
constexpr Rounding coarsest = {few, Narrow::bf16};
/// A failure may exceed the worst error of the probes by these factors. A run has more elements
/// and kinds of values than the probes have.
constexpr std::array margins = {2.0, 8.0};
/// The lengths of the probes. Up to `few_terms`, a running value errs no more than any other.
constexpr std::int64_t few_terms = 16;
constexpr std::array<std::int64_t, 8> lengths = {1, 2, 7, few_terms, 64, 256, 1024, 4096};
/// The error of a running value grows with the length, by at least this over all those lengths.
constexpr double least_growth = 4;
/// Values that f16 holds with few bits or none, although they are far from the end of f32.
const Values underflowing_halves = {Pattern::wide, {-22, -18, 0}};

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

/// One rounding to so many bits, in steps of the format that the kernel plausibly uses.
Rounding to_bits(const ExperimentRunner& lab, const Case& test, int bits) {
  const Rounding unit = one_rounding(lab, test);
  return unit.times(std::ldexp(1, -bits) / unit.share(test.outputs.front().dtype));
}

/// The most bits, up to `most`, with which a failing probe passes. None if it needs too few.
std::optional<int> fitted_bits(ExperimentRunner& lab, const Experiment& probe, int most) {
  const auto passes_with = [&](int bits) {
    return !lab.fails(under(probe, to_bits(lab, probe.test, bits)));
  };
  int passing = fewest_bits;
  if (!lab.fails(probe) || (most < most_bits && passes_with(most))) {
    return most;
  }
  if (!passes_with(passing)) {
    return std::nullopt;
  }
  while (most - passing > 1) {
    const int middle = (passing + most) / 2;
    (passes_with(middle) ? passing : most) = middle;
  }
  return passing;
}

/// The first n at which `probe(n)` is inaccurate, where it needs n + 1 bits. Every format holds 3.
std::optional<int> first_lost_bit(ExperimentRunner& lab, const auto& probe) {
  constexpr int bits_of_f32 = 24;
  for (int bits = 2; bits <= bits_of_f32; ++bits) {
    if (const Verdict& verdict = lab.run(probe(bits)); verdict.outcome != Outcome::pass) {
      const bool is_lost = is_of_values(verdict) && verdict.symptom == Symptom::inaccurate;
      return is_lost && bits > 2 ? std::optional(bits) : std::nullopt;
    }
  }
  return std::nullopt;
}

/// Sends 2^n + 1 - 2^n through a sum. Only a running value of at most n bits loses the 1.
std::optional<int> bits_of_running_sum(ExperimentRunner& lab, const Experiment& like) {
  const std::int64_t terms = term_count(like.test, lab.signature());
  for (const std::int64_t place : {std::int64_t{1}, terms / 2}) {
    const auto probe = [&](int n) {
      const double big = std::ldexp(1, n);
      return with_values(lab, like,
                         {Pattern::constant, {0}, {{0, 0, big}, {place, place, 1}, {-1, -1, -big}}},
                         {Pattern::constant, {1}});
    };
    if (const auto bits =
            adds_its_terms(lab.signature()) ? first_lost_bit(lab, probe) : std::nullopt) {
      return bits;
    }
  }
  return std::nullopt;
}

/// Sends 1 + 2^-n through the op, times 1.
std::optional<int> bits_of_a_term(ExperimentRunner& lab, const Experiment& like) {
  return first_lost_bit(lab, [&](int n) {
    return with_values(lab, with_terms(lab, like, 1), {Pattern::constant, {1 + std::ldexp(1, -n)}},
                       {Pattern::constant, {1}});
  });
}

/// For a running value, the model grows with the line, as its worst case does.
Rounding model_for(const ExperimentRunner& lab, const Case& test, const Diagnosis& fault) {
  const auto terms = static_cast<double>(term_count(test, lab.signature()));
  return fault.rounding.times(fault.cause == Cause::narrow_accumulator
                                  ? std::max(terms / static_cast<double>(fault.size), 1.0)
                                  : 1);
}

bool is_noisy(ExperimentRunner& lab, const Experiment& probe) {
  return is_of_values(lab.run(probe)) && texture_of(lab, probe) == Texture::noisy;
}

/// A rounded constant gives a steady error, and a narrow output hides the noise of a small one. So
/// where no probe is noisy, none may be off by more than one rounding besides the output's.
bool is_one_rounding_at_most(ExperimentRunner& lab, const Experiment& like) {
  const Dtype output = like.test.outputs.front().dtype;
  const double most = one_rounding(lab, like.test).share(output) +
                      (is_integer(output) ? 0 : format_of(output).roundoff());
  std::vector<Experiment> probes = ordinary_probes(lab, like);
  std::ranges::move(with_ordinary_kinds(lab, with_terms(lab, like, 1)), std::back_inserter(probes));
  std::erase_if(probes, [&](const Experiment& probe) {
    const Verdict& verdict = lab.run(probe);
    return !is_of_values(verdict) || verdict.worst->errors.rel <= most;
  });
  return probes.empty() || std::ranges::any_of(probes, [&](const Experiment& probe) {
           return !is_gross(lab, probe) && is_noisy(lab, probe);
         });
}

/// Measures the shortest lines that fail with plain values, and how their error grows.
std::optional<Diagnosis> measure(ExperimentRunner& lab, const Experiment& like) {
  const auto line_of = [&](std::int64_t terms) {
    return with_values(lab, with_terms(lab, like, terms), plain_values, plain_values);
  };
  std::vector<Experiment> probes;
  for (const std::int64_t terms : lengths) {
    probes.push_back(line_of(terms));
    if (terms <= few_terms) {
      probes.push_back(with_usual_values(lab, probes.back()));
    }
  }
  // A kernel may round only on the path that this shape or layout takes.
  probes.push_back(with_values(lab, like, plain_values, plain_values));
  probes.push_back(with_usual_values(lab, like));
  int bits = most_bits;
  std::optional<Experiment> worst;
  for (const Experiment& probe : probes) {
    const bool is_long = term_count(probe.test, lab.signature()) > few_terms;
    if (!(is_long && worst) && !is_big(probe.test, lab.signature())) {
      // A probe that no model fits may show a second fault.
      const int before = std::exchange(bits, fitted_bits(lab, probe, bits).value_or(bits));
      worst = bits != before ? probe : worst;
    }
  }
  if (!worst || !(is_noisy(lab, *worst) || is_one_rounding_at_most(lab, like))) {
    return std::nullopt;
  }
  const std::int64_t terms = std::max(term_count(worst->test, lab.signature()), few_terms);
  const Rounding rounding = to_bits(lab, like.test, bits);
  std::int64_t many = std::max(lengths.back(), terms * few_terms);
  while (many > terms && lab.run(line_of(many)).outcome == Outcome::skipped) {
    many /= 2;
  }
  const Experiment longer = line_of(many);
  const auto times = static_cast<double>(term_count(longer.test, lab.signature())) / terms;
  const bool grows = times > 1 && !is_big(longer.test, lab.signature()) &&
                     lab.fails(under(longer, rounding.times(least_growth / 2)));
  // Only a long line has partial sums of waves and blocks.
  std::optional<int> of_sum = bits_of_running_sum(lab, with_terms(lab, like, terms));
  of_sum = of_sum ? of_sum : bits_of_running_sum(lab, longer);
  if (!of_sum && !grows) {
    const int kept = bits_of_a_term(lab, like).value_or(bits);
    return Diagnosis{
        Cause::reduced_precision,
        fmt::format("ordinary values come out as if they were rounded to {} bits", kept),
        "",
        kept,
        {},
        terms,
        rounding};
  }
  const int longer_bits = fitted_bits(lab, longer, most_bits).value_or(fewest_bits);
  const double growth = std::round(10 * (bits - longer_bits) / std::log2(times)) / 10;
  const int kept = of_sum.value_or(bits + (terms > few_terms ? 0 : 1));
  return Diagnosis{Cause::narrow_accumulator,
                   fmt::format("sums of {} terms come out as with a running value of about {} bits",
                               spell_count(terms), kept),
                   "",
                   kept,
                   grows ? std::optional(growth) : std::nullopt,
                   terms,
                   rounding};
}

/// Whether the result is the exact one for inputs that are off by `share`. The budget leaves out
/// how much an op magnifies the rounding of its inputs, as sin(1e5) does.
bool is_right_for_nearby_inputs(ExperimentRunner& lab, const Experiment& failing, double share) {
  constexpr std::uint64_t tries = 6;
  constexpr std::int64_t most_values = 2048;
  const Experiment alone = worst_alone(lab, failing).value_or(failing);
  const Element& worst = *lab.run(alone).worst;
  double change = 0;
  double error = 0;
  for (std::uint64_t key = 1; key <= tries && std::isnormal(worst.errors.abs); ++key) {
    std::uint64_t count = 0;
    const Case moved = with_mapped_values(
        spelled_out(alone.test, most_values), [&](double value, const FloatFormat& format) {
          const double part = 2 * draws::unit(random_word(key << 32, ++count)) - 1;
          return std::clamp(value * (1 + part * share), -std::max(format.largest, -value),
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
  return change > 0 && worst.errors.abs <= 2 * change && error >= worst.errors.abs / (few * few);
}

/// An exact case allows no error under any budget, so its bound is worked out here.
bool is_within_rounded_terms(const ExperimentRunner& lab, const Experiment& failing,
                             const Element& worst, double share) {
  const double largest = magnitudes_of(failing.test).most;
  const double term =
      lab.signature().combination == Combination::products ? largest * largest : largest;
  return adds_its_terms(lab.signature()) && worst.errors.abs <= share * term * worst.terms;
}

/// A narrow format rounds subnormals to even fewer bits, the least of them to 0, and the largest
/// values to infinity. Only what it rounds to 0 can give a NaN or an infinity.
bool is_lost_to_the_narrow_range(ExperimentRunner& lab, const Experiment& failing, double share) {
  const auto with_subnormals_from = [&](double part) {
    return failing.with(
        with_mapped_values(failing.test, [&](double value, const FloatFormat& format) {
          const double size =
              std::clamp(std::abs(value), format.smallest_normal() * part, format.largest / 2);
          return value == 0 || !std::isfinite(value) ? value : std::copysign(size, value);
        }));
  };
  const Experiment kept = with_subnormals_from(few * share);
  return lab.passes(with_subnormals_from(0.5)) &&
         !(lab.fails(kept) && lab.run(kept).symptom == Symptom::non_finite);
}

}  // namespace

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
  const Experiment strict =
      under(experiment, one_rounding(lab, experiment.test)).with(&Conditions::flushing, true);
  return lab.fails(experiment) && is_of_values(lab.run(strict)) &&
         texture_of(lab, strict) == Texture::steady;
}

std::optional<Diagnosis> fit_rounding(ExperimentRunner& lab, const Experiment& failing) {
  if (!is_of_values(lab.run(failing)) || is_integer(failing.test.dtype())) {
    return std::nullopt;
  }
  std::optional<Diagnosis> fault = measure(lab, failing);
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
  const Verdict& verdict = lab.run(failing);
  if (!is_of_values(verdict)) {
    return {failing};
  }
  const Dtype output = failing.test.outputs.front().dtype;
  const Budget& budget = lab.subject().budget;
  const double own = Rounding{budget.steps, budget.narrow}.share(output);
  const Rounding model = model_for(lab, failing.test, fault);
  const Experiment widest = under(failing, model.times(margins.back()));
  const double share = model.share(output) + own;
  const auto explained = [&](const Experiment& by) -> Attempt {
    // Only in a plain sum do the zeros among those values leave a running value alone.
    const Rounding& allowed = adds_its_terms(lab.signature()) ? fault.rounding : model;
    const Experiment exact = under(with_exact_values(lab, failing), allowed.times(margins.back()));
    const bool repeats = std::ranges::any_of(failing.test.inputs, [](const Operand& input) {
      return std::ranges::count(input.layout.step, 0) > 0;  // Then every term may be live.
    });
    const bool is_dense = repeats && fault.cause == Cause::narrow_accumulator;
    if (!is_dense && lab.fails(exact)) {
      return {exact};
    }
    // The scale of a long sum exceeds its result, and so may the model's allowance.
    const Experiment usual = with_usual_lines(lab, failing.test);
    const bool may_stall = fault.cause == Cause::narrow_accumulator &&
                           term_count(failing.test, lab.signature()) > few_terms;
    const bool is_ruined =
        !may_stall && !is_small(verdict) && lab.fails(usual) && !is_small(lab.run(usual));
    return is_ruined ? Attempt{usual} : Attempt{by, true};
  };
  for (const double margin : margins) {
    if (const Experiment wider = under(failing, model.times(margin)); !lab.fails(wider)) {
      return explained(wider);
    }
  }
  const Verdict& left = lab.run(widest);
  const bool is_exact_case =
      is_of_values(left) && model.steps > 0 && left.worst->allowed == verdict.worst->allowed;
  const double compute = format_of(output == Dtype::f64 ? output : Dtype::f32).roundoff();
  if ((is_exact_case && is_within_rounded_terms(lab, failing, *left.worst, share * few)) ||
      (share > 0 && is_lost_to_the_narrow_range(lab, widest, share)) ||
      is_right_for_nearby_inputs(lab, widest, few * std::max(share, few * compute))) {
    return explained(widest);
  }
  return {widest};
}

}  // namespace ulpfuzz
