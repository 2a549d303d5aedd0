#include "generators/mutate/variations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <span>

#include <ulpfuzz/float_format.hpp>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

/// Calls `visit` with each value that a pattern spells out, as opposed to those it draws.
template <class AnyValues, class Visit>
void for_each_literal(AnyValues& values, Visit visit) {
  if (values.pattern == Pattern::constant || values.pattern == Pattern::choice ||
      values.pattern == Pattern::list) {
    std::ranges::for_each(values.arguments, visit);
  } else if (values.pattern == Pattern::sparse) {
    visit(values.arguments[3]);
  }
  for (auto* patches : {&values.along, &values.at}) {
    for (auto& patch : *patches) {
      visit(patch.value);
    }
  }
}

bool is_special(const Operand& input, double value) {
  return !std::isfinite(round_to(format_of(input.dtype), value));
}

double reach_of(const Operand& input) {
  const std::vector<double>& a = input.values.arguments;
  double reach = 0;
  switch (input.values.pattern) {
    case Pattern::uniform:
    case Pattern::integers:
      reach = std::max(std::abs(a[0]), std::abs(a[1]));
      break;
    case Pattern::normal:
      reach = std::abs(a[0]) + 4.6 * a[1];
      break;
    case Pattern::wide:
      reach = std::ldexp(2, static_cast<int>(a[1]));
      break;
    case Pattern::bits:
      reach = format_of(input.dtype).largest;
      break;
    default:
      break;
  }
  for_each_literal(input.values, [&](double value) {
    reach = is_special(input, value) ? reach : std::max(reach, std::abs(value));
  });
  return is_integer(input.dtype) ? 0 : std::min(reach, format_of(input.dtype).largest);
}

/// Replaces the pattern `bits`, which cannot be scaled, with a pattern that covers every finite
/// value.
void spell_out_bits(Operand& input) {
  if (input.values.pattern == Pattern::bits && !is_integer(input.dtype)) {
    const FloatFormat format = format_of(input.dtype);
    input.values.pattern = Pattern::wide;
    input.values.arguments = {static_cast<double>(format.min_exponent - format.fraction_bits),
                              static_cast<double>(format.max_exponent - 1), 0};
  }
}

void halve(Operand& input, int times) {
  spell_out_bits(input);
  Values& values = input.values;
  for_each_literal(values, [&](double& value) { value = std::ldexp(value, -times); });
  values.pattern = values.pattern == Pattern::integers ? Pattern::uniform : values.pattern;
  for (int i = 0; i < 2; ++i) {
    if (values.pattern == Pattern::uniform || values.pattern == Pattern::normal) {
      values.arguments[i] = std::ldexp(values.arguments[i], -times);
    } else if (values.pattern == Pattern::wide) {
      // Lower the smallest exponent as little as possible, so that halving creates no subnormals.
      values.arguments[i] =
          std::max(values.arguments[i] - times, std::min(values.arguments[0], -8.0));
    }
  }
}

/// Raises the magnitude of each literal value to at least `least_of(format)`. Zeros stay.
template <class Least>
Case raised_to(Case test, Least least_of) {
  for (Operand& input : test.inputs) {
    if (!is_integer(input.dtype)) {
      const double least = least_of(format_of(input.dtype));
      for_each_literal(input.values, [&](double& value) {
        value = value != 0 && std::abs(value) < least ? std::copysign(least, value) : value;
      });
    }
  }
  return test;
}

/// Keeps the changed case within the values that its op allows. If the case was outside them
/// before, it stays so, because an experiment must change only one thing.
Case keeping_contents(const Case& before, Case after, const Signature& signature) {
  return Contents(signature).hold_in(before) ? within_contents(std::move(after), signature) : after;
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
    const std::size_t letter = letters_of(signature).find(signature.summed);
    return signature.summed.empty()
               ? -1
               : rank_of(common_shape(test, signature)) + static_cast<int>(letter);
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

Case rounded_up(Case test, const Signature& signature, std::int64_t tile) {
  for (const std::int64_t place : tiled_places(test, signature)) {
    const std::int64_t extent = extents_of(test, signature)[place];
    test = with_extent(test, signature, static_cast<int>(place), divide_up(extent, tile) * tile);
  }
  return test;
}

bool has_special_values(const Case& test) {
  bool found = false;
  for (const Operand& input : test.inputs) {
    if (!is_integer(input.dtype)) {
      found = found || input.values.pattern == Pattern::bits;
      for_each_literal(input.values,
                       [&](double value) { found = found || is_special(input, value); });
    }
  }
  return found;
}

Case without_special_values(Case test) {
  for (Operand& input : test.inputs) {
    spell_out_bits(input);
    for_each_literal(input.values, [&](double& value) {
      value = !is_integer(input.dtype) && is_special(input, value) ? (value < 0 ? -4 : 0.5) : value;
    });
  }
  return test;
}

Case with_finite_extremes(Case test) {
  for (Operand& input : test.inputs) {
    for_each_literal(input.values, [&](double& value) {
      const bool is_infinite =
          !is_integer(input.dtype) && !std::isnan(value) && is_special(input, value);
      value = is_infinite ? std::copysign(format_of(input.dtype).largest, value) : value;
    });
  }
  return without_special_values(std::move(test));
}

double largest_magnitude(const Case& test) {
  double largest = 0;
  for (const Operand& input : test.inputs) {
    largest = std::max(largest, reach_of(input));
  }
  return largest;
}

Case with_magnitudes_halved(const Case& original, const Signature& signature, int halvings) {
  Case test = original;
  for (Operand& input : test.inputs) {
    const double reach = reach_of(input);
    const int own = reach > 1 ? std::min(halvings, std::ilogb(reach)) : 0;
    if (own != 0) {
      halve(input, own);
    }
  }
  return keeping_contents(original, std::move(test), signature);
}

Case with_smaller_terms(const Case& original, const Signature& signature) {
  Case test = original;
  Operand& terms = test.inputs[signature.combined_input];
  if (signature.combination == Combination::exponentials) {
    terms.values.along = {{0, 0, reach_of(terms) + std::log(256)}};  // The new maximum.
  } else if (!is_integer(terms.dtype)) {
    halve(terms, 8);
  }
  return keeping_contents(original, std::move(test), signature);
}

Case with_literals_scaled(Case test, double factor) {
  for (Operand& input : test.inputs) {
    if (!is_integer(input.dtype)) {
      for_each_literal(input.values, [&](double& value) { value *= factor; });
    }
  }
  return test;
}

Case with_subnormals_raised(Case test) {
  return raised_to(std::move(test), [](const FloatFormat& format) {
    return format.smallest_normal() * (1 - format.epsilon());
  });
}

Case with_subnormals_kept(Case test, int bits) {
  for (Operand& input : test.inputs) {
    if (input.values.pattern == Pattern::wide && !is_integer(input.dtype)) {
      const double least = format_of(input.dtype).min_exponent + 1 - bits;
      for (double& exponent : std::span(input.values.arguments).first(2)) {
        exponent = std::max(exponent, least);
      }
    }
  }
  return raised_to(std::move(test), [&](const FloatFormat& format) {
    return std::ldexp(format.smallest_normal(), 1 - bits);
  });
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

Case with_term_count(Case test, const Signature& signature, const Domain& domain,
                     std::int64_t terms) {
  const int place = term_place(test, signature);
  if (place < 0) {
    return test;
  }
  const std::int64_t others =
      term_count(test, signature) / std::max<std::int64_t>(extents_of(test, signature)[place], 1);
  const std::int64_t extent = std::max<std::int64_t>(terms / std::max<std::int64_t>(others, 1), 1);
  return with_extent(std::move(test), signature, place,
                     divide_up(extent, domain.multiple_of) * domain.multiple_of);
}

Case with_terms(Case test, const Signature& signature, const Domain& domain, std::int64_t terms) {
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
  const int moved = along < 0 ? along : term_place(test, signature);
  for (const std::int64_t place : tiled_places(test, signature)) {
    const std::int64_t effort = std::max<std::int64_t>(effort_of(test, signature), 1);
    const bool is_free = place != moved && std::ranges::count(test.axes, place) == 0;
    if (is_free && effort < 1 << 12) {
      const std::int64_t extent = extents_of(test, signature)[place];
      set(place,
          std::bit_ceil<std::uint64_t>(extent * std::min<std::int64_t>((1 << 12) / effort, 512)));
    }
  }
  return test;
}

}  // namespace ulpfuzz
