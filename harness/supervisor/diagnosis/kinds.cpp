// What kind of fault a failure can be of, before its cause is sought.
#include <cmath>

#include <ulpfuzz/float_format.hpp>

#include "generators/cases/literal.hpp"
#include "generators/cases/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

/// Takes steps towards a milder case until its error is no longer gross, and says whether that
/// happened by degrees. `may_end_at` says of a step whether the error may vanish there at once.
template <class Step, class MayEnd>
bool fades(Lab& lab, int steps, Step step, MayEnd may_end_at) {
  if (steps < 1 || lab.fails_grossly(step(steps))) {
    return false;
  }
  int gross = 0;
  while (steps - gross > 1) {
    const int middle = (gross + steps) / 2;
    (lab.fails_grossly(step(middle)) ? gross : steps) = middle;
  }
  const Case mild = step(steps);
  return lab.loss(mild, lab.run(mild)) >= Lab::gross_loss / 8 || may_end_at(steps);
}

/// Whether the absolute error of a case halves with its values, at three of the next six halvings.
/// That of an oscillating function does, though its share of the result jumps from one to the next.
bool errs_in_proportion(Lab& lab, const Case& test) {
  const double error = lab.run(test).errors.abs;
  const int halvings = std::min(6, std::ilogb(std::max(largest_magnitude(test), 1.0)));
  int in_proportion = 0;
  for (int times = 1; times <= halvings && in_proportion < 3; ++times) {
    const Case milder = with_magnitudes_halved(test, times);
    const double ratio = std::ldexp(lab.run(milder).errors.abs, times) / error;
    in_proportion += lab.fails(milder) && ratio > 0.25 && ratio < 4 ? 1 : 0;
  }
  return in_proportion == 3;
}

/// Whether an error is gross only because its result is near a root, as of an oscillating function:
/// beside it, about the same absolute error is not gross.
bool is_beside_a_root(Lab& lab, const Case& test) {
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

/// The worst element of an elementwise op by itself, if it fails so. Drawn values do not always
/// stay the same ones when their range is changed.
std::optional<Case> worst_alone(Lab& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  const std::optional<Element>& worst = failure.verdict.worst;
  if (signature.combination != Combination::none || worst->output != signature.outputs[0].name) {
    return std::nullopt;
  }
  const std::optional<Case> alone = literal_line(failure.test, signature, worst->position);
  return alone && lab.fails_grossly(*alone) ? alone : std::nullopt;
}

}  // namespace

Case with_plain_values(const Case& test, const Signature& signature) {
  return with_values(test, signature, {Pattern::uniform, {0.5, 1}}, {Pattern::uniform, {0.5, 1}});
}

bool is_structural(Lab& lab, const Case& test) {
  const Signature& signature = lab.signature();
  if (is_integer(test.dtype())) {
    return lab.fails(
        with_values(test, signature, {Pattern::integers, {1, 3}}, {Pattern::integers, {1, 3}}));
  }
  const std::int64_t terms = term_count(test, signature);
  const bool exact = adds_exactly(signature);
  const Values others =
      exact ? Values{Pattern::integers, {1, 2}} : Values{Pattern::uniform, {0.25, 1}};
  // So few live terms that any format holds their sum, and one that is lost is a gross error.
  const double live =
      exact ? std::min(std::ldexp(0.25, format_of(test.dtype()).fraction_bits), 32.0) : 3;
  const double background =
      signature.combination == Combination::exponentials ? -12 - std::log(terms + 1.0) : 0;
  Values needles{Pattern::sparse,
                 {std::max(static_cast<double>(terms) / live, 1.0), 1, 3, background}};
  if (line_length(test, test.inputs[signature.combined_input]) > 1) {
    needles.along = {{0, 0, 1}, {-1, -1, 2}};
  }
  const Values spread = {Pattern::uniform, {0.25, 2}};
  Case probe = with_values(test, signature, terms == 1 && !exact ? spread : needles, others);
  const int tries = largest_operand(test) > 1 << 16 || terms == 1 ? 1 : 4;
  for (probe.seed = 0; probe.seed < std::uint64_t(tries); ++probe.seed) {
    if (exact ? lab.fails(probe) : lab.fails_grossly(probe)) {
      return true;
    }
  }
  return false;
}

bool is_of_rounding_size(Lab& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (lab.loss(test, verdict) < Lab::gross_loss) {
    return true;
  }
  if (!verdict.worst || is_integer(test.outputs[0].dtype)) {
    return false;
  }
  const Signature& signature = lab.signature();
  const FloatFormat format = format_of(test.outputs[0].dtype);
  const double exact = std::abs(std::strtod(verdict.worst->exact.decimal.c_str(), nullptr));
  if (verdict.symptom != Symptom::inaccurate) {
    // It drifted over the edge; or a narrow format overflowed, which only rounds smaller values.
    const Case smaller = with_magnitudes_halved(test, 4);
    return (exact > format.largest / 2 && exact <= format.largest) ||
           (adds_exactly(signature) && has_left_range(lab, failure) && lab.fails(smaller) &&
            !lab.fails_grossly(smaller));
  }
  // An exact case is measured by its result, though it is the partial sums that are rounded. And
  // among the output's subnormals, a step is a large share.
  const double largest = largest_magnitude(test);
  const double term = signature.combination == Combination::products ? largest * largest : largest;
  if ((adds_exactly(signature) && verdict.worst->errors.abs <= term * verdict.worst->terms / 64) ||
      verdict.worst->errors.abs < format.smallest_normal()) {
    return true;
  }
  const std::int64_t terms = term_count(test, signature);
  const auto shorter = [&](int times) {
    return with_term_count(test, signature, lab.domain(), terms >> times);
  };
  const Case narrowed = worst_alone(lab, failure).value_or(test);
  const auto halved = [&](int times) { return with_magnitudes_halved(narrowed, times); };
  const auto is_by_phase = [&](int times) {
    const Case gross = halved(times - 1);
    return errs_in_proportion(lab, gross) ||
           (signature.combination == Combination::none && is_beside_a_root(lab, gross));
  };
  return fades(lab, std::ilogb(terms + 0.5), shorter,
               [&](int times) { return terms >> times >= 64; }) ||
         fades(lab, std::ilogb(std::max(largest_magnitude(narrowed), 1.0)), halved, is_by_phase);
}

bool could_cancel(const Lab& lab, const Failure& failure) {
  const Verdict& verdict = failure.verdict;
  if (lab.signature().combination == Combination::moments) {
    return verdict.symptom <= Symptom::non_finite;
  }
  const Dtype compute = failure.test.outputs[0].dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32;
  return verdict.symptom == Symptom::inaccurate && verdict.worst &&
         verdict.worst->errors.abs <= 8 * format_of(compute).roundoff();
}

}  // namespace ulpfuzz
