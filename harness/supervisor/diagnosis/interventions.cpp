#include "harness/supervisor/diagnosis/interventions.hpp"

#include <cmath>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

/// Those that change the least come first.
constexpr std::array order_of_cures = {Cause::index_overflow,
                                       Cause::launch_limit,
                                       Cause::flush_to_zero,
                                       Cause::special_values,
                                       Cause::layout,
                                       Cause::alignment,
                                       Cause::wave_width,
                                       Cause::tail,
                                       Cause::race,
                                       Cause::reduced_precision,
                                       Cause::narrow_accumulator,
                                       Cause::value_overflow,
                                       Cause::cancellation};

/// Rounds one extent at a time, since all at once could make the case huge: up if there is room.
Case without_tails(ExperimentRunner& lab, const Case& test, std::int64_t tile) {
  const Signature& signature = lab.signature();
  const std::int64_t most = std::max<std::int64_t>(4 * effort_of(test, signature), 1 << 18);
  Case rounded = test;
  Shape places = tiled_places(test, signature);
  // The axes that the op works along, and the last ones, are the likeliest.
  std::ranges::sort(places, std::greater(), [&](std::int64_t at) {
    return std::pair(std::ranges::count(test.axes, at), at);
  });
  for (const std::int64_t place : places) {
    const std::int64_t extent = extents_of(rounded, signature)[place];
    for (const std::int64_t whole : {divide_up(extent, tile) * tile, extent / tile * tile}) {
      Case next = with_extent(rounded, signature, static_cast<int>(place), whole);
      if (whole > 0 && effort_of(next, signature) <= most &&
          is_runnable(next, signature, *lab.subject().target)) {
        rounded = std::move(next);
        break;
      }
    }
    if (lab.line(rounded) != lab.line(test) && lab.passes(rounded)) {
      break;
    }
  }
  return rounded;
}

bool fails_with_other_draws(ExperimentRunner& lab, Case test) {
  for (int draw = 0; draw < 2; ++draw) {
    ++test.seed;
    if (!lab.fails(test)) {
      return false;
    }
  }
  return true;
}

/// Just short of vanishing, a value has lost bits among the subnormals.
bool is_near_the_end_of_range(ExperimentRunner& lab, const Failure& failure) {
  const Case doubled = with_magnitudes_halved(failure.test, lab.signature(), -1);
  return has_left_range(lab, failure) || has_left_range(lab, {doubled, lab.run(doubled)});
}

/// The same case if the cure has nothing to change in it.
Case cured(ExperimentRunner& lab, const Failure& failure, const Diagnosis& fault) {
  const auto& [test, verdict] = failure;
  switch (fault.cause) {
    case Cause::index_overflow:
    case Cause::launch_limit:
      if (largest_span(test) < fault.size / 2) {
        return test;
      }
      return scaled_down(
          largest_span(test) / 64 > largest_operand(test) ? made_contiguous(test) : test,
          lab.signature(), *lab.subject().target, std::min<std::int64_t>(fault.size / 4, 1 << 21));
    case Cause::special_values:
      return has_special_values(test) ? without_special_values(test) : test;
    case Cause::layout:
      return made_contiguous(test);
    case Cause::alignment:
      return verdict.fact != Fact::misaligned_access || lab.passes(made_aligned(test))
                 ? made_aligned(test)
                 : without_tails(lab, made_aligned(made_contiguous(test)), 16);
    case Cause::tail:
      // Another shape draws other values, which would seem to cure a fault of rare ones.
      return is_structural(lab, test) || fails_with_other_draws(lab, test)
                 ? without_tails(lab, test, fault.size)
                 : test;
    case Cause::reduced_precision:
      return with_no_input_lost(lab, failure, static_cast<int>(fault.size)).value_or(test);
    case Cause::value_overflow:
      if (const Case raised = with_subnormals_raised(test);
          verdict.symptom == Symptom::non_finite && lab.passes(raised)) {
        return raised;
      }
      if (overflows_by_its_length(lab, failure)) {
        return with_smaller_terms(test, lab.signature());
      }
      return largest_magnitude(test) < 8 || !is_near_the_end_of_range(lab, failure)
                 ? test
                 : with_magnitudes_halved(test, lab.signature(),
                                          std::ilogb(largest_magnitude(test)));
    default:
      return test;
  }
}

/// For the faults whose cure is not a change to the case.
bool is_excused_by(ExperimentRunner& lab, const Failure& failure, const Diagnosis& fault) {
  const auto& [test, verdict] = failure;
  const bool is_mere_error = verdict.symptom == Symptom::inaccurate;
  switch (fault.cause) {
    case Cause::flush_to_zero:
      return lab.passes(test, {.flushing = true});
    case Cause::special_values:
      return lab.subject().budget.signed_zeros && lab.passes(test, {.unsigned_zeros = true});
    case Cause::wave_width:
      return lab.passes(test, {.narrow_waves = true});
    case Cause::race:
      return varies_with_the_order(lab, failure) || by_race(lab, failure);
    case Cause::cancellation:
      return !has_special_values(test) && could_cancel(lab, failure) && !is_structural(lab, test) &&
             (is_mere_error || !by_overflow(lab, failure));
    case Cause::narrow_accumulator:
      if (leaves_range_of_half(lab, failure)) {
        return !is_structural(lab, test);
      }
      [[fallthrough]];
    case Cause::reduced_precision:
      return is_mere_error && is_within_its_bits(lab, failure, fault) &&
             !is_structural(lab, test) && is_of_rounding_size(lab, failure);
    default:
      return false;
  }
}

std::variant<Cause, Failure> cure_in_order(ExperimentRunner& lab, const Failure& failure,
                                           const Faults& faults) {
  Failure left = failure;
  std::optional<Cause> of_symptom;  // The first cure that took away what was seen.
  for (const Cause cause : order_of_cures) {
    const auto fault = faults.find(cause);
    if (fault == faults.end()) {
      continue;
    }
    if (is_excused_by(lab, left, fault->second)) {
      return of_symptom.value_or(cause);
    }
    if (cause == Cause::flush_to_zero && lab.fails(left.test, {.flushing = true})) {
      left.verdict = lab.run(left.test, {.flushing = true});  // Its worst element is of the rest.
    }
    const Case test = cured(lab, left, fault->second);
    if (lab.line(test) == lab.line(left.test)) {
      continue;
    }
    if (lab.run(test).outcome == Outcome::pass) {
      return of_symptom.value_or(cause);
    }
    left = lab.fails(test) ? Failure{test, lab.run(test)} : left;
    if (!of_symptom && left.verdict.symptom != failure.verdict.symptom) {
      of_symptom = cause;
    }
  }
  // What an overflow covered may be mere rounding.
  for (const Cause cause : {Cause::reduced_precision, Cause::narrow_accumulator}) {
    if (faults.contains(cause) && is_excused_by(lab, left, faults.at(cause))) {
      return of_symptom.value_or(cause);
    }
  }
  return left;
}

}  // namespace

std::variant<Cause, Failure> apply_interventions(ExperimentRunner& lab, const Failure& failure,
                                                 const Faults& faults) {
  std::variant<Cause, Failure> outcome = cure_in_order(lab, failure, faults);
  const Failure* const left = std::get_if<Failure>(&outcome);
  if (left == nullptr || faults.empty()) {
    return outcome;
  }
  // A cure can miss among values of every kind and size, so it gets the worst of them alone.
  const Failure alone = worst_alone(lab, *left).value_or(*left);
  const Failure finite = with_finite_values(lab, alone).value_or(alone);
  const Failure plainest = away_from_the_edge(lab, finite).value_or(finite);
  if (lab.line(plainest.test) == lab.line(left->test)) {
    return outcome;
  }
  const std::variant<Cause, Failure> second = cure_in_order(lab, plainest, faults);
  return std::holds_alternative<Cause>(second) ? second : outcome;
}

std::optional<Failure> as_a_mere_error(ExperimentRunner& lab, const Failure& failure) {
  if (failure.verdict.symptom != Symptom::non_finite || is_big(failure.test, lab.signature())) {
    return std::nullopt;
  }
  const Case plain = with_plain_values(failure.test, lab.signature());
  const std::optional<Failure> mere = lab.failing_as(plain, Symptom::inaccurate);
  return mere && lab.fails_grossly(plain) && is_structural(lab, plain) ? mere : std::nullopt;
}

}  // namespace ulpfuzz
