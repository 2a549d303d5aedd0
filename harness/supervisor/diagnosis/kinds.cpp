// What kind of fault a failure can be of, before its cause is sought.
#include <cmath>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/literal.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

/// An error that fades by degrees is still this large just after it stops being gross.
constexpr double nearly_gross_loss = ExperimentRunner::gross_loss / 8;

bool is_at_worst_inaccurate(ExperimentRunner& lab, const Case& test) {
  return lab.passes(test) || lab.failing_as(test, Symptom::inaccurate);
}

/// Takes steps towards a milder case until its error is no longer gross, and says whether that
/// happened by degrees. `may_end_at` says of a step whether the error may vanish there at once.
template <class Step, class MayEnd>
bool fades(ExperimentRunner& lab, int steps, Step step, MayEnd may_end_at) {
  if (steps < 1 || lab.fails_grossly(step(steps))) {
    return false;
  }
  int gross = 0;
  while (steps - gross > 1) {
    const int middle = (gross + steps) / 2;
    (lab.fails_grossly(step(middle)) ? gross : steps) = middle;
  }
  const Case mild = step(steps);
  return lab.loss(mild) >= nearly_gross_loss || may_end_at(steps);
}

/// Whether the absolute error of a case halves with its values, at three of the next six halvings.
/// That of an oscillating function does, though its share of the result jumps from one to the next.
bool errs_in_proportion(ExperimentRunner& lab, const Case& test) {
  const double error = lab.run(test).errors.abs;
  const int halvings = std::min(6, std::ilogb(std::max(largest_magnitude(test), 1.0)));
  int in_proportion = 0;
  for (int times = 1; times <= halvings && in_proportion < 3; ++times) {
    const Case milder = with_magnitudes_halved(test, lab.signature(), times);
    const double ratio = std::ldexp(lab.run(milder).errors.abs, times) / error;
    in_proportion += lab.fails(milder) && ratio > 0.25 && ratio < 4 ? 1 : 0;
  }
  return in_proportion == 3;
}

/// Whether an error is gross only because its result is near a root, as of an oscillating function:
/// beside it, about the same absolute error is not gross.
bool is_beside_a_root(ExperimentRunner& lab, const Case& test) {
  const double error = lab.run(test).errors.abs;
  for (int step = 1; step <= 16; ++step) {
    const Case beside = with_literals_scaled(test, 1 - step / 64.0);
    const double ratio = lab.run(beside).errors.abs / error;
    if (ratio > 0.25 && ratio < 4 && !lab.fails_grossly(beside)) {
      return true;
    }
  }
  return false;
}

/// A number's size over the largest of the output's dtype.
double share_of_range(const Numeral& number, const Case& test) {
  return static_cast<double>(std::abs(std::strtold(number.decimal.c_str(), nullptr)) /
                             format_of(test.outputs[0].dtype).largest);
}

double largest_term(const Case& test, const Signature& signature) {
  const double largest = largest_magnitude(test);
  if (signature.squares_terms) {
    return std::max(largest, largest * largest);
  }
  return signature.combination == Combination::products ? largest * largest : largest;
}

}  // namespace

Case with_plain_values(const Case& test, const Signature& signature) {
  return with_values(test, signature, {Pattern::uniform, {0.5, 1}}, {Pattern::uniform, {0.5, 1}});
}

std::optional<Failure> worst_alone(ExperimentRunner& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  const std::optional<Element>& worst = failure.verdict.worst;
  if (!worst || worst->output != signature.outputs[0].name) {
    return std::nullopt;
  }
  const std::optional<Case> alone = literal_line(failure.test, signature, worst->position);
  return alone ? lab.failing_as(*alone, failure.verdict.symptom) : std::nullopt;
}

std::optional<Failure> with_finite_values(ExperimentRunner& lab, const Failure& failure) {
  return has_special_values(failure.test)
             ? lab.failing_as(with_finite_extremes(failure.test), failure.verdict.symptom)
             : std::nullopt;
}

bool leaves_range_of_half(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  const Signature& signature = lab.signature();
  const bool of_squares = signature.squares_terms;
  if (!(adds_exactly(signature) || takes_moments(signature)) ||
      verdict.symptom > Symptom::non_finite || !verdict.worst || is_integer(test.dtype())) {
    return false;
  }
  const auto loses = [&](double term) {
    // Equal terms would have no variance.
    const Values terms =
        of_squares ? Values{Pattern::uniform, {0, term}} : Values{Pattern::constant, {term}};
    return lab.fails_grossly(with_values(with_terms(test, signature, lab.domain(), 16), signature,
                                         terms, {Pattern::constant, {1}}));
  };
  if (verdict.symptom == Symptom::inaccurate) {
    const double least_half = 0x1p-24 * std::max(largest_magnitude(test), 1.0);
    if (verdict.worst->errors.abs <= least_half * static_cast<double>(verdict.worst->terms) &&
        lab.fails_grossly(test) && loses(0x1p-34) && !loses(of_squares ? 0x1p-6 : 0x1p-12)) {
      return true;
    }
    // A norm divides by its sum, so that an infinite one gives zeros.
    if (!of_squares) {
      return false;
    }
  }
  const double most = largest_term(test, signature) * static_cast<double>(verdict.worst->terms);
  if (!has_left_range(lab, failure) || most < 0.75 * format_of(Dtype::f16).largest ||
      (largest_term(test, signature) > 0x1p64 && !loses(0x1p20))) {
    return false;
  }
  const int halvings = std::ilogb(std::max(largest_magnitude(test), 1.0));
  const Case small =
      with_smaller_terms(with_magnitudes_halved(test, lab.signature(), halvings), signature);
  return is_at_worst_inaccurate(lab, small);
}

std::optional<Failure> away_from_the_edge(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (verdict.symptom != Symptom::non_finite || !verdict.worst || has_special_values(test) ||
      is_integer(test.outputs[0].dtype)) {
    return std::nullopt;
  }
  const double exact = share_of_range(verdict.worst->exact, test);
  const bool is_beside_it =
      std::abs(exact - 1) < ExperimentRunner::gross_loss &&
      share_of_range(verdict.worst->got, test) > 1 - ExperimentRunner::gross_loss;
  if (!is_beside_it && !(adds_exactly(lab.signature()) && exact > 0.5)) {
    return std::nullopt;
  }
  return lab.failing_as(with_smaller_terms(test, lab.signature()), Symptom::inaccurate);
}

std::optional<Case> with_no_input_lost(ExperimentRunner& lab, const Failure& failure, int bits) {
  const auto& [test, verdict] = failure;
  if (verdict.symptom != Symptom::non_finite || !verdict.worst) {
    return std::nullopt;
  }
  // Other draws would seem to cure any fault of rare values, so they need the mark of this one.
  const bool redraws = std::ranges::any_of(
      test.inputs, [](const Operand& input) { return input.values.pattern == Pattern::wide; });
  const bool is_nan_for_infinity =
      verdict.worst->got.decimal == "nan" && verdict.worst->exact.decimal.ends_with("inf");
  if (redraws && !is_nan_for_infinity) {
    return std::nullopt;
  }
  const Case kept = with_subnormals_kept(test, bits);
  return is_at_worst_inaccurate(lab, kept) ? std::optional(kept) : std::nullopt;
}

bool is_within_its_bits(const ExperimentRunner& lab, const Failure& failure,
                        const Diagnosis& fault) {
  const auto& [test, verdict] = failure;
  const Signature& signature = lab.signature();
  if (fault.cause != Cause::reduced_precision || fault.size == 0 || !adds_exactly(signature) ||
      signature.has_other_steps || verdict.symptom != Symptom::inaccurate || !verdict.worst) {
    return true;
  }
  const double roundoff = std::exp2(-static_cast<double>(fault.size));
  // An exact case is measured by its result, and a narrow format may lose tiny factors altogether.
  const double for_each_term = 4 * roundoff * largest_term(test, signature) +
                               0x1p-14 * std::max(largest_magnitude(test), 1.0);
  return lab.loss(test, verdict) <= 32 * roundoff ||
         verdict.worst->errors.abs <= for_each_term * static_cast<double>(verdict.worst->terms);
}

bool is_of_rounding_size(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (lab.loss(test, verdict) < ExperimentRunner::gross_loss) {
    return true;
  }
  if (!verdict.worst || is_integer(test.outputs[0].dtype)) {
    return false;
  }
  const Signature& signature = lab.signature();
  const FloatFormat format = format_of(test.outputs[0].dtype);
  if (verdict.symptom != Symptom::inaccurate) {
    // It drifted over the edge; or a narrow format overflowed, which only rounds smaller values.
    const double exact = share_of_range(verdict.worst->exact, test);
    if (const std::optional<Failure> inside = away_from_the_edge(lab, failure);
        inside && exact > 1) {
      return is_of_rounding_size(lab, *inside);
    }
    const Case smaller = with_magnitudes_halved(test, lab.signature(), 4);
    return (exact > 0.5 && exact <= 1) ||
           (adds_exactly(signature) && has_left_range(lab, failure) && lab.fails(smaller) &&
            !lab.fails_grossly(smaller));
  }
  // An exact case is measured by its result, though it is the partial sums that are rounded. And
  // among the output's subnormals, a step is a large share.
  const double term = largest_term(test, signature);
  if ((adds_exactly(signature) && verdict.worst->errors.abs <= term * verdict.worst->terms / 64) ||
      verdict.worst->errors.abs < format.smallest_normal()) {
    return true;
  }
  const std::int64_t terms = term_count(test, signature);
  // A running value that stalls is exact up to a length and then falls behind, term by term. A
  // fault in the code for long lines is there at once. It takes steps of 2% to tell them apart.
  constexpr int steps_to_halve = 32;
  const auto shorter = [&](int steps) {
    const double share = std::exp2(-static_cast<double>(steps) / steps_to_halve);
    return with_term_count(test, signature, lab.domain(),
                           std::llround(static_cast<double>(terms) * share));
  };
  // Each length draws other values, so one of them may be lucky.
  const auto is_large_nearby = [&](int steps) {
    return std::ranges::any_of(std::array{1, 2, 3, 4}, [&](int more) {
      const Case near = shorter(steps + more);
      return lab.fails(near) && lab.loss(near) >= nearly_gross_loss;
    });
  };
  if (fades(lab, steps_to_halve * std::ilogb(terms + 0.5), shorter, is_large_nearby)) {
    return true;
  }
  // Halving is exact, so it leaves the rounding of sums and products as it was.
  if (!signature.has_other_steps && (adds_exactly(signature) || takes_moments(signature))) {
    return false;
  }
  const std::optional<Failure> alone =
      signature.combination == Combination::none ? worst_alone(lab, failure) : std::nullopt;
  const Case& narrowed = alone && lab.fails_grossly(alone->test) ? alone->test : test;
  const auto halved = [&](int times) {
    return with_magnitudes_halved(narrowed, lab.signature(), times);
  };
  const auto is_by_phase = [&](int times) {
    const Case gross = halved(times - 1);
    return errs_in_proportion(lab, gross) ||
           (signature.combination == Combination::none && is_beside_a_root(lab, gross));
  };
  return fades(lab, std::ilogb(std::max(largest_magnitude(narrowed), 1.0)), halved, is_by_phase);
}

}  // namespace ulpfuzz
