// Measures how many bits a target keeps of every value.
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/precision_probe.hpp"

namespace ulpfuzz {
namespace {

class Precision : PrecisionProbe {
 public:
  using PrecisionProbe::PrecisionProbe;

  Explanation few_bits() {
    // A division by 7 rounds, where one by the others is exact. Last comes the failure's own shape.
    for (const std::int64_t length : {1, 2, 16, 7, 0}) {
      const std::int64_t n = length == 0 ? terms_ : length;
      const Case test = length == 0 ? in_its_own_shape() : with_plain_values(sized(n), signature_);
      // A wrong formula is grossly wrong for few terms, or less so for many, or for some sizes
      // only.
      if (lab_.fails_grossly(test)) {
        return std::nullopt;
      }
      if (drifts(test) && (n <= 16 || !is_of_the_formula(test))) {
        return good_bits(test, n, "ordinary values");
      }
      const Case spread = with_values(test, signature_, {Pattern::wide, {2, 6, 1}}, plain);
      if (signature_.combination == Combination::none && drifts(spread) &&
          lab_.fails(with_values(test, signature_, {Pattern::wide, {6, 6, 1}}, plain))) {
        return good_bits(spread, n, "inputs from 4 to 128");
      }
    }
    return std::nullopt;
  }

 private:
  /// With ordinary values. A kernel may round only in its code for a few elements, and only some of
  /// those come out wrong, so a small case is the worst of many draws.
  Case in_its_own_shape() {
    Case worst = with_plain_values(failure_.test, signature_);
    const auto loss_of = [&](const Case& one) { return lab_.fails(one) ? lab_.loss(one) : 0; };
    Case test = with_values(worst, signature_, {Pattern::uniform, {0.125, 2}}, plain);
    for (test.seed = 0; largest_operand(test) <= 64 && test.seed < 32; ++test.seed) {
      worst = loss_of(test) > loss_of(worst) ? test : worst;
    }
    return worst;
  }

  /// For a case of `terms` that is slightly off.
  Explanation good_bits(const Case& test, std::int64_t terms, std::string_view what) {
    const std::optional<int> kept = bits_kept_of_input(test);
    // Beside the rounding of a narrow output, too little of an error is left to see it grow.
    const bool is_faint = bytes_of(test.outputs[0].dtype) < 4 && terms <= 16 &&
                          lab_.loss(test) <= 4 * format_of(test.outputs[0].dtype).roundoff();
    const std::optional<double> growth =
        is_faint ? std::nullopt : growth_from(std::max<std::int64_t>(terms, 16));
    const int bits = kept.value_or(bits_lost_in(test));
    Diagnosis diagnosis{Cause::reduced_precision, "", "", bits, growth, bits};
    // A term or a count that is off by one matters less and less.
    if ((!kept && growth.value_or(0) < -0.7) || !is_within_its_bits(lab_, failure_, diagnosis)) {
      return std::nullopt;
    }
    diagnosis.exhibit = {test, lab_.run(test)};
    diagnosis.sentence =
        fmt::format("{} come out with about {} good bits{}", what, bits, growth_words(diagnosis));
    return diagnosis;
  }

  /// The largest n of 1 + 2^-(n - 1) that a product with 1 keeps.
  std::optional<int> bits_kept_of_input(const Case& test) {
    if (signature_.combination != Combination::products && signature_.inputs.size() != 2) {
      return std::nullopt;
    }
    const int most = format_of(test.dtype()).fraction_bits;
    for (int bits = 2; bits <= most; ++bits) {
      const Case probe =
          with_values(test, signature_, {Pattern::constant, {1 + std::ldexp(1, -bits)}}, ones);
      if (lab_.fails(probe)) {
        return lab_.loss(probe) > std::ldexp(0.75, -bits) ? std::optional(bits) : std::nullopt;
      }
    }
    return std::nullopt;
  }
};

}  // namespace

Explanation by_few_bits(ExperimentRunner& lab, const Failure& failure) {
  return Precision(lab, failure).few_bits();
}

}  // namespace ulpfuzz
