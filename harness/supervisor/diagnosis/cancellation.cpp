// Differences of nearly equal numbers, in which rounding is all that is left.
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "generators/cases/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {

Explanation by_cancelling_mean(Lab& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  const auto around = [&](double mean, double spread) {
    Case test = with_plain_values(with_terms(failure.test, signature, lab.domain(), 16), signature);
    test.inputs[0].values = {Pattern::normal, {mean, spread}};
    return test;
  };
  const int fraction = format_of(failure.test.dtype()).fraction_bits;
  const double spread = std::ldexp(8, -std::min(fraction - 2, 12));
  if (signature.combination != Combination::moments || !lab.passes(around(0, spread)) ||
      !lab.fails(around(8, spread))) {
    return std::nullopt;
  }
  return Diagnosis{
      Cause::cancellation,
      fmt::format("values that pass around 0 fail around a mean of {:g} times their spread",
                  8 / spread),
      lab.line(around(0, spread))};
}

Explanation by_cancelling_result(Lab& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  const std::optional<Element>& worst = failure.verdict.worst;
  const double roundoff =
      format_of(failure.test.outputs[0].dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32).roundoff();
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
  // The error of a difference does not shrink with the result, where that of a flush would.
  const auto absolute = [&](int exponent) {
    const Case test = between(std::ldexp(1, exponent), std::ldexp(2, exponent));
    return lab.fails(test) ? lab.run(test).errors.abs : 0;
  };
  if (std::min(absolute(-8), absolute(-14)) < roundoff / 16 && worst->errors.abs < roundoff / 64) {
    return std::nullopt;
  }
  return Diagnosis{Cause::cancellation,
                   fmt::format("a result of {:.3g} is off by {:.3g}, no more than rounding at 1 "
                               "gives, and results near 1 are right",
                               exact, worst->errors.abs),
                   lab.line(ordinary)};
}

}  // namespace ulpfuzz
