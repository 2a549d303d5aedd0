// The rows of the table of interventions that change how the work is laid out, and the last row.
#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "core/util/text.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/interventions.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/severity.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

/// A race that is won once in ten runs shows in this many, 98 times in 100.
constexpr std::uint64_t most_orders = 40;
/// Kernels cut lines into vectors and tiles of a power of two up to this.
constexpr std::int64_t largest_tile = 4096;
/// The widest vector load has 16 elements.
constexpr std::int64_t widest_vector = 16;
/// Completing the tiles may make a case four times as costly, or as costly as this.
constexpr std::int64_t cheap_effort = 1 << 18;
/// A power of two, so that it leaves no remainder of its own.
constexpr std::int64_t many_lines = 32;
/// With exact values, an error of this many times the plausible roundings is no rounding.
constexpr double beyond_plausible = 8;
/// A fault of size is gone at a quarter of its threshold, and at this effort.
constexpr std::int64_t moderate_effort = 1 << 21;

constexpr std::array<std::pair<Cleared, const char*>, 3> memories = {
    {{Cleared::outputs, "its outputs, or what it allocates, start"},
     {Cleared::workspace, "its workspace starts"},
     {Cleared::shared, "its shared memory starts"}}};

bool is_race_by_itself(const Verdict& verdict) {
  return verdict.fact == Fact::barrier_mismatch || verdict.symptom == Symptom::nondeterministic ||
         verdict.symptom == Symptom::wrong_stream || verdict.symptom == Symptom::default_stream;
}

/// Rounding varies with the order too, unless the op only picks one of its terms.
bool is_beyond_rounding(ExperimentRunner& lab, const Experiment& failing) {
  const Signature& signature = lab.signature();
  const bool picks = signature.combination == Combination::maximum && !signature.has_other_steps;
  const Verdict& verdict = lab.run(failing);
  return verdict.symptom <= Symptom::unwritten && !verdict.unfenced &&
         (picks || is_gross(lab, failing));
}

/// Rounds the extents to multiples of `tile`, one after another: up, even if the others must
/// shrink. The last axes and the op's own are the likeliest. A kernel may choose a larger tile for
/// a longer extent.
std::vector<Experiment> with_whole_tiles(const ExperimentRunner& lab, const Experiment& failing,
                                         std::int64_t tile) {
  const Signature& signature = lab.signature();
  const TargetInfo& target = *lab.subject().target;
  const std::int64_t most = std::max(4 * effort_of(failing.test, signature), cheap_effort);
  Shape places = tiled_places(failing.test, signature);
  std::ranges::sort(places, std::greater(), [&](std::int64_t at) {
    return std::pair(std::ranges::count(failing.test.axes, at), at);
  });
  std::vector<Experiment> changes;
  Case rounded = failing.test;
  for (const std::int64_t place : places) {
    const std::int64_t extent = extents_of(rounded, signature)[place];
    const auto up = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(extent, tile)));
    const Case before = rounded;
    for (const std::int64_t whole :
         {divide_up(extent, tile) * tile, up, up / 2 >= tile ? up / 2 : 0}) {
      Case next = with_extent(before, signature, static_cast<int>(place), whole);
      if (whole == divide_up(extent, tile) * tile &&
          (effort_of(next, signature) > most || !is_runnable(next, signature, target))) {
        next =
            scaled_down(std::move(next), signature, target, effort_of(before, signature), {place});
      }
      if (whole > 0 && effort_of(next, signature) <= most && is_runnable(next, signature, target)) {
        changes.push_back(failing.with(rounded = next));
        if (whole == up) {
          break;
        }
      }
    }
  }
  return changes;
}

/// A scalar has no extent to vary, and a line of one is the same to a kernel.
Experiment with_an_extent(const ExperimentRunner& lab, const Experiment& failing) {
  return extents_of(failing.test, lab.signature()).empty()
             ? failing.with(with_extent(with_terms(lab, failing, 1).test, lab.signature(), 0, 1))
             : failing;
}

/// Whether the case passes with one extent changed: with any values, and with more lines too, since
/// a single line may pass by luck.
bool passes_with_extent(ExperimentRunner& lab, const Experiment& failing, int place,
                        std::int64_t extent) {
  const Signature& signature = lab.signature();
  const Experiment one = failing.with(with_extent(failing.test, signature, place, extent));
  if (is_big(one.test, signature) || lab.run(one).outcome != Outcome::pass ||
      fails_with_any_values(lab, one)) {
    return false;
  }
  const Shape extents = extents_of(one.test, signature);
  const auto single = static_cast<int>(std::ranges::find(extents, 1) - extents.begin());
  return single == rank_of(extents) || effort_of(one.test, signature) > cheap_effort / many_lines ||
         !fails_with_any_values(lab,
                                one.with(with_extent(one.test, signature, single, many_lines)));
}

/// Whole tiles pass with any values, and the same remainder fails after more of them.
std::optional<Diagnosis> remainder_at(ExperimentRunner& lab, const Experiment& failing, int place) {
  const auto fails_at = [&](std::int64_t extent) {
    const Experiment one =
        failing.with(with_extent(failing.test, lab.signature(), place, extent))
            .with(&Conditions::rounding, one_rounding(lab, failing.test).times(0.5));
    return lab.fails(one) || fails_with_any_values(lab, one);
  };
  const auto passes_at = [&](std::int64_t extent) {
    return passes_with_extent(lab, failing, place, extent);
  };
  const std::int64_t extent = extents_of(failing.test, lab.signature())[place];
  for (std::int64_t tile = 2; tile <= largest_tile; tile *= 2) {
    const std::int64_t whole = divide_up(extent, tile) * tile;
    if (whole == extent || !passes_at(whole)) {
      continue;
    }
    // A kernel may choose a larger tile for a longer extent.
    const auto more = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(whole));
    for (const std::int64_t start : {more, 2 * more, widest_vector * more}) {
      const std::int64_t again = start + extent % tile;
      if (passes_at(start) && fails_at(again) && passes_at(2 * start)) {
        return Diagnosis{
            .cause = Cause::tail,
            .sentence = fmt::format("an extent of {} or {} fails, and one of {} or {} passes: it "
                                    "leaves {} over a multiple of {}",
                                    extent, again, whole, 2 * start, extent % tile, tile),
            .size = tile};
      }
    }
    break;
  }
  return std::nullopt;
}

}  // namespace

/// Other faults move with the width too, but show at some size or in some order in narrow waves.
std::optional<Diagnosis> depends_on_wave_width(ExperimentRunner& lab, const Experiment& failing) {
  const Experiment narrow = failing.with(&Conditions::narrow_waves, true);
  const auto fails_at = [&](std::int64_t terms) {
    return lab.fails(
               with_values(lab, with_terms(lab, narrow, terms), plain_values, plain_values)) ||
           lab.fails(narrow.with(&Conditions::schedule, static_cast<std::uint64_t>(terms)));
  };
  if (lab.site().wave_width == 32 ||
      std::ranges::any_of(std::array{1, 7, 33, 100, 1000}, fails_at)) {
    return std::nullopt;
  }
  return Diagnosis{Cause::wave_width, "the same case passes in waves of 32"};
}

Attempt narrow_the_waves(ExperimentRunner& lab, const Experiment& failing,
                         const Diagnosis& /*fault*/) {
  return first_passing(lab, failing, {failing.with(&Conditions::narrow_waves, true)});
}

std::optional<Diagnosis> depends_on_order(ExperimentRunner& lab, const Experiment& failing) {
  const Verdict& verdict = lab.run(failing);
  if (verdict.fact == Fact::barrier_mismatch) {
    return Diagnosis{Cause::race, "the threads of a block do not all reach the same barrier"};
  }
  if (verdict.symptom == Symptom::wrong_stream || verdict.symptom == Symptom::default_stream) {
    return Diagnosis{Cause::race,
                     "it passes if its inputs are ready and every stream is waited for"};
  }
  return Diagnosis{Cause::race,
                   verdict.symptom == Symptom::nondeterministic
                       ? "its bits depend on the order in which threads run"
                       : (lab.site().on_cpu ? "the same case passes with another order of threads"
                                            : "the same case passes in another run")};
}

Attempt reorder_threads(ExperimentRunner& lab, const Experiment& failing,
                        const Diagnosis& /*fault*/) {
  // On the cpu device, only emulated threads have an order to change.
  const bool has_threads = !lab.site().on_cpu || lab.subject().target->wave_width > 0;
  const std::uint64_t orders =
      has_threads && !is_big(failing.test, lab.signature()) ? most_orders : 4;
  bool explains = is_race_by_itself(lab.run(failing));
  for (std::uint64_t order = 1; order < orders && !explains && is_beyond_rounding(lab, failing);
       ++order) {
    explains = lab.passes(failing.with(&Conditions::schedule, order));
  }
  return {failing, explains};
}

std::optional<Diagnosis> errs_by_order(ExperimentRunner& lab, const Experiment& failing) {
  // Only emulated threads change their order and nothing else.
  if (!lab.site().on_cpu || lab.subject().target->wave_width == 0 ||
      !fails_with_any_values(lab, failing)) {
    return std::nullopt;
  }
  return Diagnosis{
      Cause::race,
      "the same case is grossly wrong in another way when its threads run in another order"};
}

/// With enough threads a race is lost in every order, but by another amount in each.
Attempt compare_orders(ExperimentRunner& lab, const Experiment& failing,
                       const Diagnosis& /*fault*/) {
  constexpr double same_error_within = 0.01;
  const Verdict& first = lab.run(failing);
  const auto differs = [&](std::uint64_t order) {
    const Verdict& other = lab.run(failing.with(&Conditions::schedule, order));
    return other.outcome == Outcome::fail &&
           (other.counts.wrong != first.counts.wrong ||
            std::abs(other.errors.abs / first.errors.abs - 1) > same_error_within);
  };
  return {failing, is_of_values(first) && is_beyond_rounding(lab, failing) &&
                       std::ranges::any_of(std::array{1U, 2U, 3U}, differs)};
}

std::optional<Diagnosis> reads_stale_memory(ExperimentRunner& lab, const Experiment& failing) {
  for (const auto& [cleared, words] : memories) {
    // Zeros are also right by chance for an element that is never written.
    const Experiment clear = failing.with(&Conditions::cleared, cleared);
    const Experiment plain = with_values(lab, clear, plain_values, plain_values);
    if (lab.run(failing).symptom <= Symptom::unwritten && lab.passes(clear) && lab.passes(plain) &&
        (lab.run(plain).sharp_outputs != 0 || cleared != Cleared::outputs)) {
      return Diagnosis{Cause::uninitialised,
                       fmt::format("the same case passes if {} as zeros", words)};
    }
  }
  return std::nullopt;
}

Attempt clear_memory(ExperimentRunner& lab, const Experiment& failing, const Diagnosis& /*fault*/) {
  std::vector<Experiment> changes;
  for (const auto& [cleared, words] : memories) {
    changes.push_back(failing.with(&Conditions::cleared, cleared));
  }
  const Attempt attempt = first_passing(lab, failing, changes);
  return attempt.explains ? attempt : Attempt{failing};
}

std::optional<Diagnosis> depends_on_alignment(ExperimentRunner& lab, const Experiment& failing) {
  return Diagnosis{Cause::alignment, lab.run(failing).fact == Fact::misaligned_access
                                         ? "an access is misaligned"
                                         : "it passes once its pointers are aligned"};
}

Attempt align_pointers(ExperimentRunner& lab, const Experiment& failing,
                       const Diagnosis& /*fault*/) {
  std::vector changes = {failing.with(made_aligned(failing.test))};
  if (lab.run(failing).fact != Fact::misaligned_access) {
    return first_passing(lab, failing, changes);
  }
  const Experiment dense = failing.with(made_contiguous(changes.front().test));
  std::ranges::move(with_whole_tiles(lab, dense, widest_vector), std::back_inserter(changes));
  return {first_passing(lab, failing, changes).experiment, true};
}

std::optional<Diagnosis> depends_on_layout(ExperimentRunner& lab, const Experiment& failing) {
  const std::string plain = lab.line(made_contiguous(failing.test)) + " ";
  const std::string line = lab.line(failing.test);
  std::vector<std::string_view> words = split(line, " ");
  std::erase_if(words, [&](std::string_view word) {
    return plain.find(std::string(word) + " ") != std::string::npos;
  });
  if (words.empty() || !fails_with_any_values(lab, failing)) {
    return std::nullopt;
  }
  return Diagnosis{Cause::layout,
                   fmt::format("the same case passes without {}", fmt::join(words, " "))};
}

Attempt make_contiguous(ExperimentRunner& lab, const Experiment& failing,
                        const Diagnosis& /*fault*/) {
  return first_passing(lab, failing, {failing.with(made_contiguous(failing.test))});
}

std::optional<Diagnosis> depends_on_remainder(ExperimentRunner& lab, const Experiment& failing) {
  const Experiment lined = with_an_extent(lab, failing);
  Shape places = tiled_places(lined.test, lab.signature());
  // Errors near the budget pass and fail by chance.
  const bool is_clear =
      severity_of(lab, failing) != Severity::imprecise || is_systematic(lab, failing);
  while (!places.empty() && is_clear) {
    if (std::optional<Diagnosis> tail = remainder_at(lab, lined, static_cast<int>(places.back()))) {
      return tail;
    }
    places.pop_back();
  }
  return std::nullopt;
}

Attempt complete_the_tiles(ExperimentRunner& lab, const Experiment& failing,
                           const Diagnosis& fault) {
  const auto attempt_on = [&](const Experiment& one) {
    const std::vector<Experiment> changes =
        with_whole_tiles(lab, with_an_extent(lab, one), fault.size);
    const Attempt attempt = first_passing(lab, one, changes);
    const bool is_left = !attempt.explains && !changes.empty() && lab.fails(changes.back());
    return is_left ? Attempt{changes.back()} : attempt;
  };
  Attempt attempt = attempt_on(failing);
  if (!attempt.explains || fails_with_any_values(lab, failing)) {
    return attempt;
  }
  // Another shape draws other values, but listed ones repeat.
  const std::optional<Experiment> alone = worst_alone(lab, failing);
  return alone ? attempt_on(*alone) : attempt;
}

Attempt scale_below_the_limit(ExperimentRunner& lab, const Experiment& failing,
                              const Diagnosis& fault) {
  if (largest_span(failing.test) < fault.size / 2) {
    return {failing};
  }
  return first_passing(lab, failing,
                       {failing.with(scaled_down_densely(
                           lab, failing.test, std::min(fault.size / 4, moderate_effort)))});
}

std::optional<Diagnosis> is_wrong_on_few_values(ExperimentRunner& lab, const Experiment& failing) {
  if (!is_of_values(lab.run(failing)) || is_big(failing.test, lab.signature())) {
    return std::nullopt;
  }
  // A tail whose effect is too slight for its own control is still no wrong formula.
  for (const std::int64_t place : tiled_places(failing.test, lab.signature())) {
    const std::int64_t extent = extents_of(failing.test, lab.signature())[place];
    if (passes_with_extent(lab, failing, static_cast<int>(place),
                           divide_up(extent, widest_vector) * widest_vector)) {
      return std::nullopt;
    }
  }
  const Experiment exact = with_exact_values(lab, failing)
                               .with(&Conditions::rounding,
                                     plausible_rounding(lab, failing.test).times(beyond_plausible));
  const Magnitudes sizes = magnitudes_of(failing.test);
  const bool shows_here =
      std::max(sizes.most, 1 / sizes.least) <= std::ldexp(1, ordinary_exponent) &&
      severity_of(lab, failing) == Severity::wrong &&
      (texture_of(lab, failing) != Texture::noisy || lab.fails(exact));
  if (shows_here || shows_logic_nearby(lab, failing, {})) {
    return Diagnosis{Cause::logic, "it is wrong on ordinary values, and no rounding explains that"};
  }
  return std::nullopt;
}

/// Nothing cures a fault of logic, but it shows with other values at the same shape.
Attempt try_ordinary_values(ExperimentRunner& lab, const Experiment& failing,
                            const Diagnosis& /*fault*/) {
  const auto shows_it = [&](const Experiment& strict) {
    const Experiment probe = strict.with(&Conditions::flushing, true);
    return is_of_values(lab.run(probe)) &&
           (is_gross(lab, probe) || texture_of(lab, probe) == Texture::steady);
  };
  return {failing, is_of_values(lab.run(failing)) &&
                       std::ranges::any_of(with_ordinary_kinds(lab, failing), shows_it) &&
                       !needs_its_special_value(lab, failing)};
}

}  // namespace ulpfuzz
