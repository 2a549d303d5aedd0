// Measures how many bits a target keeps, of every value or of a running sum.
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <ulpfuzz/attributes.hpp>
#include <ulpfuzz/float_format.hpp>
#include <ulpfuzz/text.hpp>
#include <ulpfuzz/work.hpp>

#include "generators/cases/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

const Values ones = {Pattern::constant, {1}};
const Values plain = {Pattern::uniform, {0.5, 1}};
/// A million of these add up within the range of f16.
const Values small = {Pattern::uniform, {0, 0x1p-4}};

std::string growth_words(const Diagnosis& diagnosis) {
  return diagnosis.growth ? fmt::format("; the error grows as n^{:.1f}", *diagnosis.growth) : "";
}

/// Studies of the target on cases of the failure's op and attributes, with values of their own.
class Study {
 public:
  Study(Lab& lab, const Failure& failure)
      : lab_(lab),
        signature_(lab.signature()),
        failure_(failure),
        terms_(term_count(failure.test, signature_)) {}

  Explanation accumulator() {
    if (term_count(sized(2), signature_) == term_count(sized(64), signature_)) {
      return std::nullopt;
    }
    if (!adds_exactly(signature_)) {
      const Explanation of_later_terms = drift_of(plain, plain, 2);
      const Explanation answer = of_later_terms ? of_later_terms : mounting_error();
      // A mean of 2^n terms is as exact as their sum.
      if (answer || !takes_moments(signature_)) {
        return answer;
      }
    }
    // Whole numbers of up to 8 bits survive any rounding of the inputs.
    const Explanation of_small = drift_of({Pattern::integers, {1, 7}}, ones, 16);
    return of_small ? of_small : drift_of({Pattern::integers, {129, 255}}, ones, 2);
  }

  Explanation drift_of(const Values& terms, const Values& others, std::int64_t shortest) {
    const auto at = [&](std::int64_t n) {
      return with_values(sized(n), signature_, terms, others);
    };
    if (!lab_.passes(at(shortest))) {
      return std::nullopt;
    }
    const auto longest = static_cast<std::int64_t>(
        std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(terms_, 4096)));
    std::int64_t passing = shortest;
    for (; 2 * passing <= longest && lab_.passes(at(2 * passing)); passing *= 2) {
    }
    const std::int64_t n = 2 * passing;
    if (n > longest || !drifts(at(n)) || is_of_the_formula(at(n))) {
      return std::nullopt;
    }
    const bool is_linear =
        adds_exactly(signature_) || (takes_moments(signature_) && !signature_.squares_terms);
    const std::optional<int> kept = is_linear ? bits_kept_of_sum(n) : std::nullopt;
    if (!kept && (is_linear || signature_.squares_terms) && stays_level(at(n))) {
      return std::nullopt;
    }
    // Over fewer terms, the output's own rounding hides most of the error.
    const Case shown = drifts(at(16)) && n < 16 ? at(16) : at(n);
    const int bits = kept.value_or(bits_lost_in(shown));
    Diagnosis diagnosis{Cause::narrow_accumulator, "", lab_.line(at(passing)), bits};
    diagnosis.growth = growth_from(n);
    // A slip at a formula's rounding hits few elements, so long lines show it too, but no worse.
    if (signature_.from_formula &&
        (signature_.combination == Combination::maximum || diagnosis.growth.value_or(1) < 0.25)) {
      return std::nullopt;
    }
    diagnosis.exhibit = {at(n), lab_.run(at(n))};
    diagnosis.sentence = fmt::format(
        "{} terms of one sign pass and {} do not, as with a running value of about {} bits{}",
        spell_count(passing), spell_count(n), bits, growth_words(diagnosis));
    return diagnosis;
  }

  /// Terms that are not exact fail at the first addition, as if they were narrow themselves. But
  /// errors of the terms average out, where those of a running value mount up.
  Explanation mounting_error() {
    const auto at = [&](std::int64_t n) { return lengthened(16, n, plain); };
    const auto loss_at = [&](std::int64_t n) { return lab_.loss(at(n)); };
    if (!drifts(at(16))) {
      return std::nullopt;
    }
    std::int64_t n = 16;
    double peak = loss_at(n);
    while (peak < 4 * loss_at(16)) {
      n *= 4;
      // Terms that are lost make the error leap.
      if (n > 1 << 20 || is_big(sized(n), signature_) || loss_at(n) > 32 * peak) {
        return std::nullopt;
      }
      peak = std::max(peak, loss_at(n));
    }
    // Shares of 1/n lose bits too, among the subnormals of f16. Equal ones do not.
    if (n > 1 << 13 && !lab_.fails_grossly(with_values(sized(4 * n), signature_, ones, ones))) {
      return std::nullopt;
    }
    const int bits = bits_lost_in(at(16));
    const double times = loss_at(n) / loss_at(16);
    const double growth = std::round(10 * std::log2(times) / (std::log2(n) - 4)) / 10;
    Diagnosis diagnosis{Cause::narrow_accumulator, "", "", bits, growth};
    diagnosis.exhibit = {at(16), lab_.run(at(16))};
    diagnosis.sentence = fmt::format(
        "{} terms of one sign are {:.0f} times as far off as 16, as with a running value of about "
        "{} bits{}",
        spell_count(n), times, bits, growth_words(diagnosis));
    return diagnosis;
  }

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
  [[nodiscard]] Case sized(std::int64_t terms) const {
    return with_terms(failure_.test, signature_, lab_.domain(), terms);
  }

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

  /// The largest error rises with the number of lines too. So there are as many as with `few`
  /// terms, if that is cheap and there is room.
  Case lengthened(std::int64_t few, std::int64_t terms, const Values& values) {
    const Case wide = with_term_count(sized(few), signature_, lab_.domain(), terms);
    const Case test = with_values(wide, signature_, values, plain);
    const bool fits =
        effort_of(test, signature_) <= 1 << 20 && lab_.run(test).outcome != Outcome::skipped;
    return fits ? test : with_values(sized(terms), signature_, values, plain);
  }

  bool drifts(const Case& test) { return lab_.fails(test) && !lab_.fails_grossly(test); }

  /// A total that is rounded once is as far off on any line, and rounded squares average out. The
  /// error of running values may dip while more of them share the work, but then it mounts.
  bool stays_level(const Case& test) {
    const std::int64_t terms = term_count(test, signature_);
    for (std::int64_t n = 1 << 20; n >= 8 * terms; n /= 2) {
      const Case longest = with_values(sized(n), signature_, small, plain);
      if (!is_big(longest, signature_) && lab_.run(longest).outcome != Outcome::skipped) {
        const Case few = with_values(test, signature_, small, plain);
        return term_count(longest, signature_) >= 8 * terms &&
               lab_.loss(longest) < 3 * std::max(lab_.loss(test), lab_.loss(few));
      }
    }
    return false;
  }

  bool is_of_the_formula(const Case& test) { return needs_a_spread(test) || keeps_its_share(test); }

  /// Terms that are scaled by no power of two round in another way. A wrong count, or a part that
  /// is left out, costs them the same share of the result.
  bool keeps_its_share(const Case& test) {
    if (!takes_moments(signature_)) {
      return false;
    }
    const auto loss_times = [&](double factor) {
      return lab_.loss(
          with_values(test, signature_, {Pattern::uniform, {factor / 2, factor}}, plain));
    };
    const double loss = loss_times(1);
    const double noise = 2 * format_of(test.outputs[0].dtype).roundoff() + loss / 1024;
    return loss > 4 * noise &&
           std::ranges::all_of(std::array{1.19, 1.41, 1.68}, [&](double factor) {
             return std::abs(loss_times(factor) - loss) < noise;
           });
  }

  /// An error that vanishes as the terms draw together is of the formula, such as a maximum that
  /// was not carried from one tile to the next. Rounding stays.
  bool needs_a_spread(const Case& test) {
    const Case close = with_values(test, signature_, {Pattern::uniform, {0.75, 0.765625}}, plain);
    return signature_.combination == Combination::exponentials &&
           8 * lab_.loss(close) < lab_.loss(test);
  }

  int bits_lost_in(const Case& test) {
    return static_cast<int>(std::lround(-std::log2(lab_.loss(test))));
  }

  /// The least n for which 2^n + 1 - 2^n is lost, in either order, on a line of `terms`. Every
  /// format holds 4 + 1, so a failure there is of something else.
  std::optional<int> bits_kept_of_sum(std::int64_t terms) {
    const int most = std::min(format_of(failure_.test.dtype()).max_exponent, 23);
    for (int bits = 2; bits <= most && !has_window(signature_); ++bits) {
      const double big = std::ldexp(1, bits);
      for (const std::int64_t unit : {std::int64_t{1}, terms / 2}) {
        const Values hidden = {
            Pattern::constant, {0}, {{0, 0, big}, {unit, unit, 1}, {-1, -1, -big}}};
        if (lab_.fails(with_values(sized(terms), signature_, hidden, ones))) {
          return bits > 2 ? std::optional(bits) : std::nullopt;
        }
      }
    }
    return std::nullopt;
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

  /// The power of n by which the error grows from `n` to 16 times that, over the scale.
  std::optional<double> growth_from(std::int64_t n) {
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

  Lab& lab_;
  const Signature& signature_;
  const Failure& failure_;
  std::int64_t terms_;
};

}  // namespace

Explanation by_drift(Lab& lab, const Failure& failure) { return Study(lab, failure).accumulator(); }

Explanation by_few_bits(Lab& lab, const Failure& failure) { return Study(lab, failure).few_bits(); }

}  // namespace ulpfuzz
