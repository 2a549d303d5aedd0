// Differences of nearly equal numbers, in which rounding is all that is left.
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/literal.hpp"
#include "generators/mutate/variations.hpp"
#include "generators/values/contents.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

double compute_roundoff(const Case& test) {
  return format_of(test.outputs[0].dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32).roundoff();
}

/// The mean's square over the variance, on the line of the worst element: by that much a difference
/// of moments magnifies their rounding. None if the element has no line.
std::optional<double> magnification(const Signature& signature, const Failure& failure) {
  const std::optional<Element>& worst = failure.verdict.worst;
  if (!worst || worst->output != signature.outputs[0].name || failure.test.axes.empty()) {
    return std::nullopt;
  }
  const std::vector<double> line = sample_of_line(failure.test, signature, worst->position, 0);
  if (line.empty()) {
    return std::nullopt;
  }
  const long double mean = std::accumulate(line.begin(), line.end(), 0.0L) / std::ssize(line);
  long double variance = 0;
  for (const double value : line) {
    variance += (value - mean) * (value - mean) / std::ssize(line);
  }
  return mean == 0 ? 0 : static_cast<double>(mean * mean / variance);
}

}  // namespace

bool could_cancel(const ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (takes_moments(lab.signature())) {
    const double times =
        magnification(lab.signature(), failure).value_or(std::numeric_limits<double>::infinity());
    const double roundoff = std::max(format_of(test.dtype()).roundoff(), compute_roundoff(test));
    // The moments are sums, whose own errors add up to some hundreds of roundings.
    return verdict.symptom <= Symptom::non_finite && times >= 1 &&
           lab.loss(test, verdict) <= 1024 * roundoff * times;
  }
  return verdict.symptom == Symptom::inaccurate && verdict.worst &&
         verdict.worst->errors.abs <= 8 * compute_roundoff(test);
}

Explanation by_cancelling_mean(ExperimentRunner& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  if (!takes_moments(signature)) {
    return std::nullopt;
  }
  const auto around = [&](double mean, double spread) {
    Case test = with_plain_values(with_terms(failure.test, signature, lab.domain(), 16), signature);
    test.inputs[0].values = {Pattern::normal, {mean, spread}};
    return within_contents(std::move(test), signature);
  };
  const int fraction = format_of(failure.test.dtype()).fraction_bits;
  const double spread = std::ldexp(8, -std::min(fraction - 2, 12));
  if (!lab.passes(around(0, spread)) || !lab.fails(around(8, spread))) {
    return std::nullopt;
  }
  // Mere rounding is as large where the spread is wide.
  if (lab.loss(around(8, spread)) < 8 * lab.loss(around(8, 4))) {
    return std::nullopt;
  }
  return Diagnosis{
      Cause::cancellation,
      fmt::format("values that pass around 0 fail around a mean of {:g} times their spread",
                  8 / spread),
      lab.line(around(0, spread))};
}

Explanation by_cancelling_result(ExperimentRunner& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  const std::optional<Element>& worst = failure.verdict.worst;
  const double roundoff = compute_roundoff(failure.test);
  if (signature.combination != Combination::none || !worst ||
      failure.verdict.symptom != Symptom::inaccurate) {
    return std::nullopt;
  }
  const auto between = [&](double least, double most) {
    return with_values(with_terms(failure.test, signature, lab.domain(), 1), signature,
                       {Pattern::uniform, {least, most}}, {Pattern::uniform, {0.5, 1}});
  };
  const double exact = std::abs(std::strtod(worst->exact.decimal.c_str(), nullptr));
  const Case ordinary = between(1.5, 2.5);
  if (exact > 0.25 || !lab.passes(ordinary)) {
    return std::nullopt;
  }
  // A difference loses its digits one by one as it shrinks, towards a root at 0 or along a tail. A
  // result that is cut off or flushed is right until it is lost.
  const auto loses_some_digits = [&](int exponent) {
    const double size = std::ldexp(1, exponent);
    return std::ranges::any_of(
        std::array{between(size, 2 * size), between(-2 * size, -size)}, [&](const Case& test) {
          const std::optional<Element>& element = lab.run(test).worst;
          return lab.fails(test) && !lab.fails_grossly(test) && element &&
                 element->errors.rel < 0.5 && element->errors.abs >= roundoff / 16;
        });
  };
  const bool is_narrow = bytes_of(failure.test.outputs[0].dtype) < 4;
  // With several inputs, the others may have to match the first.
  const bool is_shown =
      std::ranges::any_of(std::array{-8, is_narrow ? -14 : -10, 2, 3, 4, 1, 0, -1},
                          loses_some_digits) ||
      (signature.inputs.size() > 1 && worst->errors.abs >= roundoff / 64);
  if (!is_shown) {
    return std::nullopt;
  }
  return Diagnosis{Cause::cancellation,
                   fmt::format("a result of {:.3g} is off by {:.3g}, no more than rounding at 1 "
                               "gives, and results near 1 are right",
                               exact, worst->errors.abs),
                   lab.line(ordinary)};
}

}  // namespace ulpfuzz
