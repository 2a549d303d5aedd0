#include "harness/supervisor/diagnosis/precision_probe.hpp"

#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "core/case/work.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {

PrecisionProbe::PrecisionProbe(ExperimentRunner& lab, const Failure& failure)
    : lab_(lab),
      signature_(lab.signature()),
      failure_(failure),
      terms_(term_count(failure.test, signature_)) {}

Case PrecisionProbe::sized(std::int64_t terms) const {
  return with_terms(failure_.test, signature_, lab_.domain(), terms);
}

Case PrecisionProbe::lengthened(std::int64_t few, std::int64_t terms, const Values& values) {
  const Case wide = with_term_count(sized(few), signature_, lab_.domain(), terms);
  const Case test = with_values(wide, signature_, values, plain);
  const bool fits =
      effort_of(test, signature_) <= 1 << 20 && lab_.run(test).outcome != Outcome::skipped;
  return fits ? test : with_values(sized(terms), signature_, values, plain);
}

bool PrecisionProbe::drifts(const Case& test) {
  return lab_.fails(test) && !lab_.fails_grossly(test);
}

bool PrecisionProbe::is_of_the_formula(const Case& test) {
  return needs_a_spread(test) || keeps_its_share(test);
}

bool PrecisionProbe::keeps_its_share(const Case& test) {
  if (!takes_moments(signature_)) {
    return false;
  }
  const auto loss_times = [&](double factor) {
    return lab_.loss(
        with_values(test, signature_, {Pattern::uniform, {factor / 2, factor}}, plain));
  };
  const double loss = loss_times(1);
  const double noise = 2 * format_of(test.outputs[0].dtype).roundoff() + loss / 1024;
  return loss > 4 * noise && std::ranges::all_of(std::array{1.19, 1.41, 1.68}, [&](double factor) {
           return std::abs(loss_times(factor) - loss) < noise;
         });
}

bool PrecisionProbe::needs_a_spread(const Case& test) {
  const Case close = with_values(test, signature_, {Pattern::uniform, {0.75, 0.765625}}, plain);
  return signature_.combination == Combination::exponentials &&
         8 * lab_.loss(close) < lab_.loss(test);
}

int PrecisionProbe::bits_lost_in(const Case& test) {
  return static_cast<int>(std::lround(-std::log2(lab_.loss(test))));
}

std::optional<double> PrecisionProbe::growth_from(std::int64_t n) {
  const Case few = with_values(sized(n), signature_, small, plain);
  const Case many = lengthened(n, 16 * n, small);
  if (n > 1 << 18 || term_count(many, signature_) <= term_count(few, signature_)) {
    return std::nullopt;
  }
  const double before = lab_.loss(few);
  const double after = lab_.loss(many);
  return before > 0 && after > 0 && after < 1
             ? std::optional(std::round(std::log2(after / before) * 2.5) / 10 + 0.0)
             : std::nullopt;
}

std::string PrecisionProbe::growth_words(const Diagnosis& diagnosis) {
  return diagnosis.growth ? fmt::format("; the error grows as n^{:.1f}", *diagnosis.growth) : "";
}

}  // namespace ulpfuzz
