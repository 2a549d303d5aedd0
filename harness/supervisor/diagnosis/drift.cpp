// Measures how many bits a target keeps of a running sum.
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "core/case/attributes.hpp"
#include "core/util/text.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/precision_probe.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

class Drift : PrecisionProbe {
 public:
  using PrecisionProbe::PrecisionProbe;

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

 private:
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
    if (signature_.has_other_steps &&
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
};

}  // namespace

Explanation by_drift(ExperimentRunner& lab, const Failure& failure) {
  return Drift(lab, failure).accumulator();
}

}  // namespace ulpfuzz
