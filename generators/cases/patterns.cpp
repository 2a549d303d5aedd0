#include "generators/cases/patterns.hpp"

#include <algorithm>
#include <cmath>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "generators/cases/indices.hpp"
#include "generators/cases/line_patterns.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t one = 1;

/// Up to this length, plain random values still show one lost term in most dtypes.
constexpr std::int64_t short_line = 256;

/// Random, nearly all of one kind, or with a part of each line set as padding would be.
Values draw_mask(Draw& draw, std::int64_t length, bool sharp) {
  const std::int64_t edge = draw.between(0, std::max(length - 1, std::int64_t{0}));
  const auto common = static_cast<double>(draw.between(0, 1));
  const auto rare = static_cast<double>(std::max(length / 3, one));
  const int whole = sharp ? 0 : 1;
  const int parts = length > 0 ? whole : 0;
  return draw.weighted<Values>(
      {{4, {Pattern::integers, {0, 1}}},
       {whole, {Pattern::constant, {common}}},
       {2 * whole, {Pattern::sparse, {rare, 1 - common, 1 - common, common}}},
       {2 * parts, {Pattern::constant, {common}, {{edge, -1, 1 - common}}}}});
}

Values draw_input(Draw& draw, const Case& test, const Operand& input, Content content,
                  Combination combination, bool sharp) {
  if (element_count(input.shape) == 0) {
    return plain_magnitudes(draw, input.dtype, content);
  }
  LinePatterns patterns(draw, test, input);
  const bool combines = combination != Combination::none;
  const bool is_long = line_length(test, input) > short_line;
  if (combines && (sharp ? is_long : draw.percent(is_long ? 30 : 15))) {
    return patterns.sharp(combination);
  }
  if (sharp) {
    return plain_magnitudes(draw, input.dtype, content);
  }
  Values values = combines && draw.percent(35) ? patterns.hazardous(combination)
                                               : any_magnitudes(draw, input.dtype, content);
  if (!is_integer(input.dtype) && content != Content::probability && draw.percent(8)) {
    patterns.add_special(values);
  }
  return values;
}

/// Whole numbers whose products add up exactly, so that one lost or misplaced term shows.
void draw_exact_products(Draw& draw, Case& test, const Signature& signature) {
  Operand& first = test.inputs[0];
  const Values small = {Pattern::integers, {-2, 2}};
  test.inputs[1].values = draw.weighted<Values>({{3, small}, {1, {Pattern::constant, {1}}}});
  first.values = small;
  // A matrix's terms lie along its rows, and there may be too many of them for that.
  const std::int64_t terms = has_window(signature)
                                 ? element_count(test.inputs[1].shape) / test.inputs[1].shape[0]
                                 : line_length(test, first);
  if (has_window(signature) && terms > one << 21) {
    first.values = {Pattern::sparse, {static_cast<double>(terms >> 10), -2, 2, 0}};
  } else if (!has_window(signature) && (terms > one << 21 || draw.percent(40))) {
    first.values = LinePatterns(draw, test, first).sharp(Combination::products);
  }
}

/// About three keys of a head score far above the rest, wherever they lie.
void draw_needle_keys(Case& test) {
  const Shape& shape = test.inputs[1].shape;
  const double every = std::max(static_cast<double>(shape[2] * shape[3]) / 3, 1.0);
  const double height = std::min(std::ceil(24 / attribute_of(test, "scale").real), 400.0);
  test.inputs[0].values = {Pattern::uniform, {1, 1.125}};
  test.inputs[1].values = {Pattern::sparse, {every, height, height, 0}};
}

/// Now and then, replaces what was drawn for each input by values that suit them together.
void draw_joint_values(Draw& draw, Case& test, const Signature& signature, bool sharp) {
  if (std::ranges::any_of(test.inputs,
                          [](const Operand& input) { return element_count(input.shape) == 0; })) {
    return;
  }
  if (signature.combination == Combination::products) {
    if (is_integer(test.inputs[0].dtype) || is_integer(test.inputs[1].dtype)) {
      return;
    }
    if (sharp || draw.percent(25)) {
      draw_exact_products(draw, test, signature);
    } else if (draw.percent(15)) {
      test.inputs[0].values =
          LinePatterns(draw, test, test.inputs[0]).hazardous(Combination::products);
      test.inputs[1].values = {Pattern::constant, {1}};
    }
  } else if (signature.combination == Combination::attention) {
    if (test.inputs[1].shape[2] > short_line && (sharp || draw.percent(40))) {
      draw_needle_keys(test);
    }
  } else if (signature.outputs.front().shape == ShapeRule::free && is_integer(test.dtype())) {
    // A long range of random integers wraps at once, and a library that takes an end refuses that.
    if (sharp && draw.percent(75)) {
      test.inputs.front().values = {Pattern::integers, {0, 100}};
      test.inputs.back().values = {Pattern::constant, {draw.one_of({1.0, 1.0, 2.0, 3.0})}};
    }
  } else if (const Attribute* eps = find_attribute(test, signature, AttributeKind::epsilon);
             eps != nullptr && !sharp && draw.percent(12)) {
    // A variance near eps shows an eps in the wrong place.
    test.inputs[0].values = {Pattern::normal,
                             {0, std::sqrt(eps->real) * draw.one_of({0.25, 1.0, 4.0})}};
    for (std::size_t i = 1; i < test.inputs.size() && signature.has_other_steps; ++i) {
      if (corresponds_to_output(signature.inputs[i], signature) &&
          signature.inputs[i].content == Content::real) {
        test.inputs[i].values = test.inputs[0].values;  // Such as a residual.
      }
    }
  }
}

/// As in a real model, where weights keep the size of what they multiply. With other values, most
/// steps of a deep op saturate or overflow, and hide what comes before them.
Values model_values(Draw& draw, const Case& test, const Signature& signature, std::size_t input) {
  const OperandSignature& rule = signature.inputs[input];
  if (rule.fan_in.factor > 0) {
    const double bits = std::log2(std::max(size_in(test, signature, rule.fan_in), 1.0));
    const double size = std::exp2(-std::round(bits / 2));
    return draw.one_of<Values>({{Pattern::normal, {0, size}}, {Pattern::uniform, {-size, size}}});
  }
  if (rule.content != Content::real) {
    return plain_magnitudes(draw, test.inputs[input].dtype, rule.content);
  }
  return draw.weighted<Values>({{12, {Pattern::normal, {0, 1}}},
                                {5, {Pattern::uniform, {0, 1}}},
                                {2, {Pattern::normal, {0, 0.125}}},
                                {1, {Pattern::normal, {0, 4}}}});
}

bool is_deep(const Signature& signature) {
  return signature.depth > 1 ||
         std::ranges::any_of(signature.inputs,
                             [](const OperandSignature& one) { return one.fan_in.factor > 0; });
}

/// Returns whether it gave every input the values of a real model, which it does in most cases.
bool draw_model_values(Draw& draw, Case& test, const Signature& signature, bool sharp) {
  if (!is_deep(signature) || draw.percent(sharp ? 25 : 35)) {
    return false;
  }
  Operand* last_large = nullptr;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    if (Operand& input = test.inputs[i]; !is_discrete(signature.inputs[i].content)) {
      input.values = model_values(draw, test, signature, i);
      last_large = i > 0 && element_count(input.shape) > 1 << 20 ? &input : last_large;
    }
  }
  // A gradient that is summed over millions of rows is sharp only if few of them count.
  if (last_large != nullptr && draw.percent(50)) {
    const auto every = static_cast<double>(element_count(last_large->shape) >> 17);
    last_large->values = {Pattern::sparse, {every, -2, 2, 0}};
  } else if (draw.percent(15)) {
    // The same holds for the statistics of a long norm. A bias would fill the gaps.
    const auto every = static_cast<double>(std::max(element_count(test.inputs[0].shape) >> 6, 4L));
    test.inputs[0].values = {Pattern::sparse, {every, -2, 2, 0}};
    for (std::size_t i = 1; i < test.inputs.size(); ++i) {
      if (const StepSize& terms = signature.inputs[i].fan_in;
          terms.factor == 1 && terms.letters.empty()) {
        test.inputs[i].values = {Pattern::constant, {0}};
      }
    }
  }
  return true;
}

/// Values halfway between two whole numbers, and between two neighbours in each narrow format. A
/// scale that is a power of two keeps the latter on their ties.
Values rounding_ties(Draw& draw) {
  constexpr int each = 3;
  const auto size =
      static_cast<int>(draw.weighted<std::int64_t>({{2, 0}, {1, draw.between(-8, 8)}}));
  Values values{Pattern::choice, {}};
  for (int i = 0; i < each; ++i) {
    const double sign = draw.one_of({1.0, 1.0, -1.0});
    values.arguments.push_back(sign * (static_cast<double>(draw.between(0, 5)) + 0.5));
    for (const int fraction_bits : {1, 2, 3, 7, 10}) {
      const std::int64_t odd =
          2 * draw.between(one << fraction_bits, (2 * one << fraction_bits) - 1) + 1;
      const auto exponent = static_cast<int>(draw.between(0, 2)) + size - fraction_bits - 1;
      values.arguments.push_back(sign * std::ldexp(static_cast<double>(odd), exponent));
    }
  }
  return values;
}

/// The largest value of a format, and its ties. A scale that is worked out from the largest of a
/// block is then a power of two, and keeps the others on their ties.
Values scaled_ties(Draw& draw) {
  auto values = draw.one_of<std::vector<double>>({{6, -6, 0.25, -0.75, 1.25, -1.75, 2.5, -3.5, 5},
                                                  {448, -448, 17, -19, 1.0625, -1.1875, 200, -432},
                                                  {127, -127, 0.5, -1.5, 2.5, -4.5, 63.5, -100.5},
                                                  {7, -7, 0.5, -1.5, 2.5, -3.5, 4.5, -6.5}});
  const auto size = static_cast<int>(draw.between(-3, 3));
  std::ranges::transform(values, values.begin(), [size](double x) { return std::ldexp(x, size); });
  return {Pattern::choice, values};
}

/// The other inputs may be scales.
void aim_at_ties(Draw& draw, Case& test, const Signature& signature) {
  test.inputs.front().values = draw.percent(50) ? rounding_ties(draw) : scaled_ties(draw);
  for (std::size_t i = 1; i < test.inputs.size(); ++i) {
    if (!is_discrete(signature.inputs[i].content) && draw.percent(75)) {
      test.inputs[i].values = {Pattern::constant, {draw.one_of({1.0, 1.0, 0.5, 2.0})}};
    }
  }
}

}  // namespace

void draw_values(Draw& draw, Case& test, const Signature& signature, bool sharp) {
  const bool is_joint = signature.combination >= Combination::products;
  // With several inputs, one of them would nearly always be extreme, and hide the rest.
  const bool has_many =
      is_joint || (test.inputs.size() > 1 &&
                   (signature.combination == Combination::moments || signature.has_other_steps));
  for (int i = 0; i < std::ssize(test.inputs); ++i) {
    Operand& input = test.inputs[i];
    const Content content = signature.inputs[i].content;
    const bool combines = i == signature.combined_input && !is_joint;
    if (content == Content::index) {
      input.values = draw_indices(draw, test, input, signature.inputs[i], sharp);
    } else if (content == Content::integer) {
      input.values = draw_integers(draw, input, signature.inputs[i]);
    } else if (content == Content::mask) {
      input.values = draw_mask(draw, line_length(test, input), sharp);
    } else if (has_many && !combines && draw.percent(test.inputs.size() > 2 ? 65 : 45)) {
      input.values = is_deep(signature) ? model_values(draw, test, signature, i)
                                        : plain_magnitudes(draw, input.dtype, content);
    } else {
      input.values = draw_input(draw, test, input, content,
                                combines ? signature.combination : Combination::none, sharp);
    }
  }
  if (!draw_model_values(draw, test, signature, sharp)) {
    draw_joint_values(draw, test, signature, sharp);
  }
  if (signature.has_ties && !is_integer(test.dtype()) && !sharp && draw.percent(16)) {
    aim_at_ties(draw, test, signature);
  }
  test.poisons_unused = signature.poisons_unused && draw.percent(50);
  test = within_contents(std::move(test), signature);
}

}  // namespace ulpfuzz
