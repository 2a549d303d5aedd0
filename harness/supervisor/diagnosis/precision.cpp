// Causes that lie in rounding: too few bits, for every value or for a running sum, or cancellation.
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <ulpfuzz/attributes.hpp>
#include <ulpfuzz/float_format.hpp>
#include <ulpfuzz/text.hpp>

#include "generators/cases/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

const Values ones = {Pattern::constant, {1}};
const Values plain = {Pattern::uniform, {0.5, 1}};

/// Studies of the target on cases of the failure's op and attributes, with values of their own.
class Study {
 public:
  Study(Lab& lab, const Failure& failure)
      : lab_(lab),
        signature_(lab.signature()),
        failure_(failure),
        terms_(term_count(failure.test, signature_)) {}

  /// Short lines are right, and long ones drift.
  Explanation accumulator() {
    if (term_count(sized(2), signature_) == term_count(sized(64), signature_)) {
      return std::nullopt;
    }
    // Whole numbers of up to 8 bits survive any rounding of the inputs.
    if (!adds_exactly(signature_)) {
      return drift_of(plain, plain, 2);
    }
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
    if (n > longest || !drifts(at(n))) {
      return std::nullopt;
    }
    const int bits = (adds_exactly(signature_) ? bits_kept_of_sum(n) : std::nullopt)
                         .value_or(bits_lost_in(at(n)));
    Diagnosis diagnosis{Cause::narrow_accumulator, "", lab_.line(at(passing)), bits};
    diagnosis.growth = growth_from(n);
    // A slip at a formula's rounding hits few elements, so long lines show it too, but no worse.
    if (signature_.from_formula &&
        (signature_.combination == Combination::maximum || diagnosis.growth.value_or(1) < 0.25)) {
      return std::nullopt;
    }
    diagnosis.exhibit = {at(n), lab_.run(at(n))};
    diagnosis.sentence = fmt::format(
        "{} terms of one sign pass and {} do not, as with a running value of about {} bits",
        spell_count(passing), spell_count(n), bits);
    if (diagnosis.growth) {
      diagnosis.sentence += fmt::format("; the error grows as n^{:.1f}", *diagnosis.growth);
    }
    return diagnosis;
  }

  /// Even a few ordinary values lose bits.
  Explanation few_bits() {
    for (const std::int64_t n : {std::int64_t{1}, std::int64_t{2}, std::int64_t{16}, terms_}) {
      for (const Values& values : {plain, Values{Pattern::wide, {2, 6, 1}}}) {
        const bool is_spread = values.pattern == Pattern::wide;
        const Case test =
            with_values(n == terms_ ? failure_.test : sized(n), signature_, values, plain);
        if (is_spread && signature_.combination != Combination::none) {
          continue;
        }
        // A wrong formula is grossly wrong for few terms, or less so for many, or for some sizes
        // only.
        if (!is_spread && lab_.fails_grossly(test)) {
          return std::nullopt;
        }
        const Case larger = with_values(test, signature_, {Pattern::wide, {6, 6, 1}}, plain);
        if (!drifts(test) || (is_spread && !lab_.fails(larger))) {
          continue;
        }
        const std::optional<int> kept = bits_kept_of_input(test);
        if (!kept && growth_from(std::max<std::int64_t>(n, 16)).value_or(0) < -0.7) {
          return std::nullopt;
        }
        const int bits = kept.value_or(bits_lost_in(test));
        Diagnosis diagnosis{Cause::reduced_precision, "", "", bits,
                            growth_from(std::max<std::int64_t>(n, 16))};
        diagnosis.exhibit = {test, lab_.run(test)};
        diagnosis.sentence =
            fmt::format("{} come out with about {} good bits",
                        is_spread ? "inputs from 4 to 128" : "ordinary values", bits);
        if (diagnosis.growth) {
          diagnosis.sentence += fmt::format("; the error grows as n^{:.1f}", *diagnosis.growth);
        }
        return diagnosis;
      }
    }
    return std::nullopt;
  }

  /// The spread is lost beside a large mean.
  Explanation cancelling_mean() {
    const auto around = [&](double mean, double spread) {
      Case test = with_values(sized(16), signature_, plain, plain);
      test.inputs[0].values = {Pattern::normal, {mean, spread}};
      return test;
    };
    const int fraction = format_of(failure_.test.dtype()).fraction_bits;
    const double spread = std::ldexp(8, -std::min(fraction - 2, 12));
    if (signature_.combination != Combination::moments || !lab_.passes(around(0, spread)) ||
        !lab_.fails(around(8, spread))) {
      return std::nullopt;
    }
    return Diagnosis{
        Cause::cancellation,
        fmt::format("values that pass around 0 fail around a mean of {:g} times their spread",
                    8 / spread),
        lab_.line(around(0, spread))};
  }

  /// A small result has the absolute error of one near 1.
  Explanation cancelling_result() {
    const std::optional<Element>& worst = failure_.verdict.worst;
    const double roundoff =
        format_of(failure_.test.outputs[0].dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32)
            .roundoff();
    if (signature_.combination != Combination::none || !worst ||
        failure_.verdict.symptom != Symptom::inaccurate) {
      return std::nullopt;
    }
    const double exact = std::abs(std::strtod(worst->exact.decimal.c_str(), nullptr));
    const Case ordinary = with_values(sized(1), signature_, {Pattern::uniform, {1.5, 2.5}}, plain);
    if (exact > 0.25 || !lab_.passes(ordinary)) {
      return std::nullopt;
    }
    // The error of a difference does not shrink with the result, where that of a flush would.
    const auto absolute = [&](int exponent) {
      const double size = std::ldexp(1, exponent);
      const Case test =
          with_values(sized(1), signature_, {Pattern::uniform, {size, 2 * size}}, plain);
      return lab_.fails(test) ? lab_.run(test).errors.abs : 0;
    };
    if (std::min(absolute(-8), absolute(-14)) < roundoff / 16 &&
        worst->errors.abs < roundoff / 64) {
      return std::nullopt;
    }
    return Diagnosis{Cause::cancellation,
                     fmt::format("a result of {:.3g} is off by {:.3g}, no more than rounding at 1 "
                                 "gives, and results near 1 are right",
                                 exact, worst->errors.abs),
                     lab_.line(ordinary)};
  }

 private:
  [[nodiscard]] Case sized(std::int64_t terms) const {
    return with_terms(failure_.test, signature_, lab_.domain(), terms);
  }

  bool drifts(const Case& test) { return lab_.fails(test) && !lab_.fails_grossly(test); }

  int bits_lost_in(const Case& test) {
    return static_cast<int>(std::lround(-std::log2(lab_.loss(test, lab_.run(test)))));
  }

  /// The least n for which 2^n + 1 - 2^n is lost, in either order, on a line of `terms`.
  std::optional<int> bits_kept_of_sum(std::int64_t terms) {
    const int most = std::min(format_of(failure_.test.dtype()).max_exponent, 23);
    for (int bits = 2; bits <= most && !has_window(signature_); ++bits) {
      const double big = std::ldexp(1, bits);
      for (const std::int64_t unit : {std::int64_t{1}, terms / 2}) {
        const Values hidden = {
            Pattern::constant, {0}, {{0, 0, big}, {unit, unit, 1}, {-1, -1, -big}}};
        if (lab_.fails(with_values(sized(terms), signature_, hidden, ones))) {
          return bits;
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
        return lab_.loss(probe, lab_.run(probe)) > std::ldexp(0.75, -bits) ? std::optional(bits)
                                                                           : std::nullopt;
      }
    }
    return std::nullopt;
  }

  /// The power of n by which the error grows from `n` to 16 times that, over the scale.
  std::optional<double> growth_from(std::int64_t n) {
    const Values small = {Pattern::uniform, {0, 0x1p-4}};
    const Case few = with_values(sized(n), signature_, small, plain);
    const Case many = with_values(sized(16 * n), signature_, small, plain);
    if (n > 1 << 18 || term_count(many, signature_) <= term_count(few, signature_)) {
      return std::nullopt;
    }
    const double before = lab_.loss(few, lab_.run(few));
    const double after = lab_.loss(many, lab_.run(many));
    return before > 0 && after > 0 && after < 1
               ? std::optional(std::round(std::log2(after / before) * 2.5) / 10 + 0.0)
               : std::nullopt;
  }

  Lab& lab_;
  const Signature& signature_;
  const Failure& failure_;
  std::int64_t terms_;
};

/// A misplaced eps is a small error, and no rounding.
bool depends_on_eps(Lab& lab, const Case& failing) {
  Case test =
      with_plain_values(with_terms(failing, lab.signature(), lab.domain(), 16), lab.signature());
  Attribute* const eps = find_attribute(test, lab.signature(), AttributeKind::epsilon);
  if (eps == nullptr) {
    return false;
  }
  eps->real = 0.5;
  const bool fails_with_large = lab.fails_grossly(test);
  eps->real = 0x1p-80;
  return fails_with_large && lab.passes(test);
}

}  // namespace

Explanation by_rounding(Lab& lab, const Failure& failure) {
  if (failure.verdict.symptom > Symptom::non_finite || is_integer(failure.test.outputs[0].dtype) ||
      is_structural(lab, failure.test)) {
    return std::nullopt;
  }
  if (depends_on_eps(lab, failure.test)) {
    return Diagnosis{.sentence = "the error grows with eps, and vanishes with it"};
  }
  Study study(lab, failure);
  Explanation answer = could_cancel(lab, failure) ? study.cancelling_mean() : std::nullopt;
  if (!answer && is_of_rounding_size(lab, failure)) {
    answer = study.accumulator();
    answer = answer ? answer : study.few_bits();
  }
  return answer || !could_cancel(lab, failure) ? answer : study.cancelling_result();
}

}  // namespace ulpfuzz
