#include "generators/mutate/variations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <utility>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

/// The largest of about a thousand rounding errors is close to their bound.
constexpr std::int64_t effort_for_statistics = 1 << 10;
/// Enough lines, or terms of another sum, for a misplaced one to show.
constexpr std::int64_t few_lines = 4;

/// The places of the named dimensions that a reference or a formula sums over, its main one first.
/// A chain of matrix products has several. Beside indices, a dimension that no output has may be
/// that of a table instead.
Shape summed_places(const Case& test, const Signature& signature) {
  if (signature.step_sizes.empty() || signature.summed.empty() || !test.axes.empty()) {
    return {};
  }
  const std::string letters = letters_of(signature);
  const std::int64_t common = rank_of(common_shape(test, signature));
  Shape places = {common + static_cast<std::int64_t>(letters.find(signature.summed))};
  const bool is_chain =
      signature.combination == Combination::products &&
      std::ranges::none_of(signature.inputs, is_discrete, &OperandSignature::content);
  for (std::int64_t i = 0; is_chain && i < std::ssize(letters); ++i) {
    const auto has_it = [&](const OperandSignature& output) {
      return output.dimensions.find(letters[i]) != std::string::npos;
    };
    if (common + i != places.front() && std::ranges::none_of(signature.outputs, has_it)) {
      places.push_back(common + i);
    }
  }
  return places;
}

/// The place of the extent that counts an element's terms, or -1.
int term_place(const Case& test, const Signature& signature) {
  if (signature.combination == Combination::none) {
    return -1;
  }
  if (!test.axes.empty()) {
    // The longest of several, and the last of those.
    const Shape extents = extents_of(test, signature);
    return static_cast<int>(
        *std::max_element(test.axes.rbegin(), test.axes.rend(),
                          [&](std::int64_t a, std::int64_t b) { return extents[a] < extents[b]; }));
  }
  if (!signature.step_sizes.empty()) {
    const Shape places = summed_places(test, signature);
    const Shape extents = extents_of(test, signature);
    return places.empty() ? -1
                          : static_cast<int>(std::ranges::max(
                                places, {}, [&](std::int64_t place) { return extents[place]; }));
  }
  const bool attends = signature.combination == Combination::attention;
  if (!attends && signature.combination != Combination::products) {
    return -1;
  }
  // The keys, the channels, or the columns of the first factor.
  const int input = attends ? 1 : 0;
  const Shape places =
      places_of(test, signature, signature.inputs[input], rank_of(test.inputs[input].shape));
  return static_cast<int>(attends ? places[2]
                                  : (has_window(signature) ? places[1] : places.back()));
}

}  // namespace

Case made_contiguous(Case test) {
  test.in_place.clear();
  for (auto* operands : {&test.inputs, &test.outputs}) {
    for (Operand& operand : *operands) {
      operand.layout = {.offset = operand.layout.offset};
    }
  }
  return test;
}

Case made_aligned(Case test) {
  for (auto* operands : {&test.inputs, &test.outputs}) {
    for (Operand& operand : *operands) {
      operand.layout.offset = 0;
    }
  }
  return test;
}

Shape tiled_places(const Case& test, const Signature& signature) {
  const Shape extents = extents_of(test, signature);
  const std::string letters = letters_of(signature);
  const std::int64_t common = std::ssize(extents) - std::ssize(letters);
  Shape places;
  for (std::int64_t place = 0; place < std::ssize(extents); ++place) {
    // A window's remainder is part of what the op computes, and a grouped dimension cannot change
    // on its own. So neither counts as tiled.
    const bool is_tiled =
        place < common ||
        (has_window(signature) ? place == common + 1 : std::isupper(letters[place - common]) == 0);
    if (is_tiled && extents[place] > 0) {
      places.push_back(place);
    }
  }
  return places;
}

Case with_values(Case test, const Signature& signature, const Values& terms, const Values& others) {
  const bool attends = signature.combination == Combination::attention;
  for (int i = 0; i < std::ssize(test.inputs); ++i) {
    if (!is_discrete(signature.inputs[i].content)) {
      test.inputs[i].values = i == (attends ? 2 : signature.combined_input) ? terms : others;
    }
  }
  return within_contents(std::move(test), signature);
}

std::int64_t term_count(const Case& test, const Signature& signature) {
  const int place = term_place(test, signature);
  if (signature.combination != Combination::none && !test.axes.empty()) {
    return line_length(test, test.inputs.front());
  }
  std::int64_t terms = place < 0 ? 1 : extents_of(test, signature)[place];
  if (has_window(signature)) {
    const auto [down, across] = window_of(test);
    terms = (place < 0 ? 1 : test.inputs[1].shape[1]) * down.kernel * across.kernel;
  }
  return terms;
}

std::vector<Case> with_each_sum_longest(const Case& test, const Signature& signature) {
  std::vector cases = {test};
  for (const std::int64_t place : summed_places(test, signature)) {
    if (place != term_place(test, signature)) {
      cases.push_back(
          with_extent(test, signature, static_cast<int>(place), 2 * term_count(test, signature)));
    }
  }
  return cases;
}

Case with_terms(Case test, const Signature& signature, const TargetInfo& target,
                std::int64_t terms) {
  const Domain& domain = target.domain;
  const int along = term_place(test, signature);
  test = made_aligned(made_contiguous(std::move(test)));
  const std::int64_t rank = rank_of(extents_of(test, signature));
  const auto set = [&](std::int64_t place, std::int64_t extent) {
    const std::int64_t grain =
        place == rank - 1 || !letters_of(signature).empty() ? domain.multiple_of : 1;
    test = with_extent(test, signature, static_cast<int>(place), divide_up(extent, grain) * grain);
  };
  for (const std::int64_t axis : along < 0 ? Shape() : Shape(test.axes)) {
    set(axis, 1);
  }
  if (along >= 0) {
    set(along, terms);
    test = within_dims(std::move(test), signature, target);
    // The other extents give way, but keep a few lines if they can: a kernel may take another path
    // for a single one.
    for (const std::int64_t lines : {few_lines, std::int64_t{1}}) {
      if (lines > 1 || !is_runnable(test, signature, target)) {
        test = scaled_down(std::move(test), signature, target, lines * terms, {along});
      }
    }
  }
  // A case without an axis to spare gets one in front.
  const bool is_bare = rank == (along < 0 ? 0 : 1) && !has_named_axes(signature);
  if (is_bare && signature.outputs[0].shape != ShapeRule::permuted && domain.max_rank > rank) {
    for_each_operand(test, signature, [](Operand& operand, const OperandSignature& rule) {
      if (rule.shape == ShapeRule::free) {
        operand.shape.insert(operand.shape.begin(), 1);
      }
    });
    std::ranges::for_each(test.axes, [](std::int64_t& axis) { ++axis; });
    derive_shapes(test, signature);
  }
  const int moved = along < 0 || test.axes.empty() ? along : term_place(test, signature);
  // The other extents double in turn, since a fault may need several of them to exceed 1.
  const Shape summed = summed_places(test, signature);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const std::int64_t place : tiled_places(test, signature)) {
      const std::int64_t extent = extents_of(test, signature)[place];
      if (place == moved || std::ranges::count(test.axes, place) > 0 ||
          std::max(effort_of(test, signature), extent) >= effort_for_statistics ||
          (std::ranges::count(summed, place) > 0 && extent >= std::min(few_lines, terms))) {
        continue;
      }
      const Case before = test;
      set(place, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(extent + 1)));
      test = within_dims(std::move(test), signature, target);
      const bool is_larger =
          is_runnable(test, signature, target) && extents_of(test, signature)[place] > extent;
      test = is_larger ? test : before;
      has_grown = has_grown || is_larger;
    }
  }
  return test;
}

}  // namespace ulpfuzz
