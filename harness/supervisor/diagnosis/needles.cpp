// Whether a shape goes wrong with values that no rounding can hurt.
#include <bit>
#include <cmath>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

/// Whether ordinary values come out far worse with a remainder of this size than with none. Lanes
/// of padding that enter a result hide from needles.
bool errs_by_its_remainder(ExperimentRunner& lab, const Case& test) {
  const Signature& signature = lab.signature();
  const Case plain = with_plain_values(test, signature);
  if (signature.combination == Combination::none || is_big(test, signature) || !lab.fails(plain)) {
    return false;
  }
  // One rounding to 16 bits may be this far off, and shows in short lines too.
  if (lab.loss(plain) < 0x1p-7 && lab.fails(with_terms(plain, signature, lab.domain(), 12))) {
    return false;
  }
  const std::int64_t terms = term_count(test, signature);
  const auto whole =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(terms, 128)));
  // Not a power of two, by which a division is exact.
  const Case few = with_terms(plain, signature, lab.domain(), 3 * whole);
  const Case ragged = with_term_count(few, signature, lab.domain(), 2 * whole + terms);
  return lab.fails(ragged) && lab.run(few).outcome != Outcome::skipped &&
         lab.loss(ragged) >= 8 * lab.loss(few);
}

/// Whether a few live terms, which any format can sum, are lost or misplaced.
bool loses_needles(ExperimentRunner& lab, const Case& test) {
  const Signature& signature = lab.signature();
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

bool repeats_an_element(const Operand& input) {
  return std::ranges::count(input.layout.step, 0) > 0;
}

}  // namespace

bool is_structural(ExperimentRunner& lab, const Case& test) {
  const Signature& signature = lab.signature();
  if (is_integer(test.dtype())) {
    return lab.fails(
        with_values(test, signature, {Pattern::integers, {1, 3}}, {Pattern::integers, {1, 3}}));
  }
  // A step of 0 makes every term the same. That leaves no needles, and a long line may stall.
  const bool repeats = std::ranges::any_of(test.inputs, repeats_an_element);
  const auto fails_with_equal_terms = [&] {
    const Values ones = {Pattern::constant, {1}};
    const Case dense = with_values(made_contiguous(test), signature, ones, ones);
    return adds_exactly(signature) ? lab.fails(dense) : lab.fails_grossly(dense);
  };
  return (loses_needles(lab, test) && !(repeats && fails_with_equal_terms())) ||
         (repeats && loses_needles(lab, made_contiguous(test))) ||
         (!adds_exactly(signature) && errs_by_its_remainder(lab, test));
}

}  // namespace ulpfuzz
