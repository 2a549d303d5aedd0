// Causes that lie in how a kernel lays out its work.
#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "core/util/text.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

Diagnosis cured_by(ExperimentRunner& lab, Cause cause, const Case& passing, std::string sentence) {
  return {cause, std::move(sentence), lab.line(passing)};
}

/// The keys of the line that the contiguous case lacks.
std::string layout_words(ExperimentRunner& lab, const Case& test) {
  const std::string plain = lab.line(made_contiguous(test)) + " ";
  const std::string line = lab.line(test);
  std::vector<std::string_view> words = split(line, " ");
  std::erase_if(words, [&](std::string_view word) {
    return plain.find(std::string(word) + " ") != std::string::npos;
  });
  return fmt::format("{}", fmt::join(words, " "));
}

/// Whole tiles pass and the same remainder after them fails, twice over.
Explanation by_tail_at(ExperimentRunner& lab, const Case& test, int place) {
  const auto at = [&](std::int64_t extent) {
    return with_extent(test, lab.signature(), place, extent);
  };
  const std::int64_t extent = extents_of(test, lab.signature())[place];
  const std::int64_t others = effort_of(test, lab.signature()) / extent;
  for (std::int64_t tile = 2; tile <= 4096 && tile / 16 <= extent + 16; tile *= 2) {
    const std::int64_t whole = divide_up(extent, tile) * tile;
    if (whole == extent || !lab.passes(at(whole))) {
      continue;
    }
    // A kernel may choose its tile by the extent.
    for (const std::int64_t block : {2 * tile, 16 * tile, std::int64_t{512}, std::int64_t{4096}}) {
      const std::int64_t more = divide_up(whole + 1, block) * block;
      const std::int64_t again = more + extent % tile;
      // Three times is no power of two, by which a division would be exact.
      if (block >= tile && more * others < 1 << 22 && lab.passes(at(more)) &&
          lab.fails(at(again)) && lab.passes(at(2 * more)) &&
          !(takes_moments(lab.signature()) && lab.fails(at(3 * more)))) {
        Diagnosis diagnosis =
            cured_by(lab, Cause::tail, at(whole),
                     fmt::format("an extent of {} or {} fails, and one of {}, {} or {} passes: it "
                                 "leaves {} over a multiple of {}",
                                 extent, again, whole, more, 2 * more, extent % tile, tile));
        diagnosis.size = tile;
        return diagnosis;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Explanation by_wave_width(ExperimentRunner& lab, const Failure& failure) {
  if (lab.session().wave_width() == 32) {
    return std::nullopt;
  }
  // Other faults move with the width too, but show at some size in narrow waves.
  for (const std::int64_t terms : {1, 7, 33, 100, 1000}) {
    const Case other = with_terms(failure.test, lab.signature(), lab.domain(), terms);
    if (lab.fails(with_plain_values(other, lab.signature()), {.narrow_waves = true})) {
      return std::nullopt;
    }
  }
  for (const std::uint64_t schedule : {0, 1, 2, 3}) {
    if (!lab.passes(failure.test, {.schedule = schedule, .narrow_waves = true})) {
      return std::nullopt;
    }
  }
  return Diagnosis{Cause::wave_width, "the same case passes in waves of 32"};
}

Explanation by_race(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (verdict.fact == Fact::barrier_mismatch) {
    return Diagnosis{Cause::race, "the threads of a block do not all reach the same barrier"};
  }
  if (verdict.symptom == Symptom::nondeterministic) {
    return Diagnosis{Cause::race, "its bits depend on the order in which threads run"};
  }
  if (verdict.symptom == Symptom::wrong_stream || verdict.symptom == Symptom::default_stream) {
    return Diagnosis{Cause::race,
                     "it passes if its inputs are ready and every stream is waited for"};
  }
  const bool on_cpu = lab.session().capabilities().device.kind() == "cpu";
  const bool is_gross = lab.loss(test, verdict) >= ExperimentRunner::gross_loss;
  // Rounding that varies with the order, and stale memory, are no races.
  const bool is_costly = verdict.symptom > Symptom::unwritten;
  if (!(is_gross || only_picks(lab.signature())) || verdict.unfenced || is_costly) {
    return std::nullopt;
  }
  constexpr int runs = 40;
  int passed = 0;
  int failed = 1;
  for (std::uint64_t schedule = 1; schedule < runs && passed == 0; ++schedule) {
    passed += lab.passes(test, {.schedule = schedule}) ? 1 : 0;
    failed += lab.fails(test, {.schedule = schedule}) ? 1 : 0;
  }
  if (passed == 0) {
    return std::nullopt;
  }
  return Diagnosis{Cause::race,
                   fmt::format("the same case failed in {} of {} {}", failed, failed + passed,
                               on_cpu ? "orders of its threads" : "runs")};
}

bool varies_with_the_order(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (verdict.symptom > Symptom::non_finite || verdict.unfenced ||
      !(only_picks(lab.signature()) || lab.fails_grossly(test))) {
    return false;
  }
  return std::ranges::any_of(std::array{1U, 2U, 3U}, [&](std::uint64_t schedule) {
    const Verdict& other = lab.run(failure.test, {.schedule = schedule});
    const double ratio = other.errors.abs / failure.verdict.errors.abs;
    return other.outcome == Outcome::fail &&
           (other.counts.wrong != failure.verdict.counts.wrong || std::abs(ratio - 1) > 0.01);
  });
}

Explanation by_varying_error(ExperimentRunner& lab, const Failure& failure) {
  // Only emulated threads change their order and nothing else.
  if (lab.session().capabilities().device.kind() != "cpu" ||
      lab.subject().target->wave_width == 0 || !is_structural(lab, failure.test) ||
      !varies_with_the_order(lab, failure)) {
    return std::nullopt;
  }
  return Diagnosis{
      Cause::race,
      "the same case is grossly wrong in another way when its threads run in another order"};
}

Explanation by_alignment(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  if (const Case aligned = made_aligned(test);
      lab.line(aligned) != lab.line(test) && lab.passes(aligned)) {
    return cured_by(lab, Cause::alignment, aligned, "it passes once its pointers are aligned");
  }
  if (verdict.fact != Fact::misaligned_access) {
    return std::nullopt;
  }
  for (const std::int64_t multiple : {2, 4, 8, 16}) {
    const Case rounded = rounded_up(made_aligned(made_contiguous(test)), lab.signature(), multiple);
    if (lab.passes(rounded)) {
      return cured_by(
          lab, Cause::alignment, rounded,
          fmt::format("an access is misaligned, and it passes with dense rows of a multiple of {}",
                      multiple));
    }
  }
  return Diagnosis{Cause::alignment, "an access is misaligned"};
}

Explanation by_layout(ExperimentRunner& lab, const Failure& failure) {
  const Case& test = failure.test;
  const Case contiguous = made_contiguous(test);
  // A step of 0 changes the values too, and libraries choose their method by the layout.
  if (lab.line(contiguous) == lab.line(test) || !lab.passes(contiguous) ||
      !is_structural(lab, test)) {
    return std::nullopt;
  }
  return cured_by(lab, Cause::layout, contiguous,
                  "the same case passes without " + layout_words(lab, test));
}

Explanation by_stale_memory(ExperimentRunner& lab, const Failure& failure) {
  if (failure.verdict.symptom > Symptom::non_finite) {
    return std::nullopt;
  }
  constexpr std::array<std::pair<Cleared, const char*>, 3> places = {
      {{Cleared::outputs, "its outputs, or what it allocates, start"},
       {Cleared::workspace, "its workspace starts"},
       {Cleared::shared, "its shared memory starts"}}};
  for (const auto& [cleared, words] : places) {
    if (lab.passes(failure.test, {.cleared = cleared})) {
      return Diagnosis{.sentence = fmt::format("it relies on memory that it has not written: the "
                                               "same case passes if {} as zeros",
                                               words)};
    }
  }
  return std::nullopt;
}

Explanation by_attribute(ExperimentRunner& lab, const Failure& failure) {
  const Signature& signature = lab.signature();
  for (std::size_t i = 0; i < signature.attributes.size(); ++i) {
    Case usual = failure.test;
    usual.attributes[i] = default_attribute(signature.attributes[i], usual.inputs.front().shape);
    try {
      derive_shapes(usual, signature);
    } catch (const UsageError&) {
      continue;  // The window no longer fits, or the groups do not divide.
    }
    if (lab.passes(usual)) {
      return cured_by(lab, Cause::unknown, usual,
                      fmt::format("the same case passes with {}={}", usual.attributes[i].name,
                                  spell_attribute(usual.attributes[i])));
    }
  }
  return std::nullopt;
}

Explanation by_tail(ExperimentRunner& lab, const Failure& failure) {
  if (!is_structural(lab, failure.test)) {
    return std::nullopt;
  }
  // Whole numbers, since rounding can make a pattern of its own.
  const Values ones = {Pattern::integers, {1, 2}};
  // A scalar has no extent to vary, and a line of one is the same to a kernel.
  const Case lined = extents_of(failure.test, lab.signature()).empty() &&
                             lab.domain().max_rank > 0 &&
                             lab.signature().outputs[0].shape != ShapeRule::permuted
                         ? with_extent(with_terms(failure.test, lab.signature(), lab.domain(), 1),
                                       lab.signature(), 0, 1)
                         : failure.test;
  const Case whole = with_values(lined, lab.signature(), ones, ones);
  if (!lab.fails(whole) && is_of_rounding_size(lab, failure) && !only_picks(lab.signature())) {
    return std::nullopt;
  }
  const Case& test = lab.fails(whole) ? whole : lined;
  Shape places = tiled_places(test, lab.signature());
  std::ranges::reverse(places);
  for (const std::int64_t place : places) {
    if (Explanation tail = by_tail_at(lab, test, static_cast<int>(place))) {
      return tail;
    }
  }
  return std::nullopt;
}

}  // namespace ulpfuzz
