#include "oracles/judge/describe.hpp"

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {
namespace {

constexpr std::int64_t most_shown = 8;

Numeral numeral_of_double(double value) {
  if (std::isnan(value)) {
    return {"nan", "nan"};
  }
  return {fmt::format("{}", value), fmt::format("{:a}", value)};
}

InputValue input_value(const Problem& problem, int input, Shape position) {
  const Operand& operand = problem.test.inputs[input];
  position.erase(position.begin(), position.end() - rank_of(operand.shape));
  std::int64_t index = 0;
  for (int axis = 0; axis < rank_of(operand.shape); ++axis) {
    position[axis] = operand.shape[axis] == 1 ? 0 : position[axis];
    index = index * operand.shape[axis] + position[axis];
  }
  if (is_integer(operand.dtype)) {
    std::int64_t value = 0;
    problem.inputs.read(input, {&index, 1}, &value);
    return {operand.name, position, numeral_of_bits(operand.dtype, value)};
  }
  double value = 0;
  problem.inputs.read(input, {&index, 1}, &value);
  return {operand.name, position, numeral_of_double(value)};
}

/// A position, parted into which line it is on and how far along.
struct LinePosition {
  Shape line;
  std::int64_t step = 0;
};

LinePosition part_position(const Case& test, const Shape& position) {
  LinePosition parted;
  for (int axis = 0; axis < rank_of(position); ++axis) {
    if (std::ranges::binary_search(test.axes, axis)) {
      parted.step = parted.step * test.inputs.front().shape[axis] + position[axis];
    } else {
      parted.line.push_back(position[axis]);
    }
  }
  return parted;
}

Shape join_position(const Case& test, const LinePosition& parted) {
  Shape extents;
  for (const std::int64_t axis : test.axes) {
    extents.push_back(test.inputs.front().shape[axis]);
  }
  const Shape steps = coordinates_of(extents, parted.step);
  Shape position = parted.line;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    position.insert(position.begin() + test.axes[i], steps[i]);
  }
  return position;
}

}  // namespace

Numeral numeral_of(const Multi& value) {
  if (!is_finite(value) || value == static_cast<double>(value)) {
    return numeral_of_double(static_cast<double>(value));
  }
  constexpr int hex_digits = 18;
  int exponent = 0;
  Multi fraction = 2 * frexp(magnitude(value), &exponent) - 1;
  std::string digits;
  for (int i = 0; i < hex_digits && fraction != 0; ++i) {
    fraction *= 16;
    const int digit = static_cast<int>(floor(fraction));
    digits += fmt::format("{:x}", digit);
    fraction -= digit;
  }
  return {value.str(20), fmt::format("{}0x1{}{}p{:+}", value < 0 ? "-" : "",
                                     digits.empty() ? "" : ".", digits, exponent - 1)};
}

Numeral numeral_of_bits(Dtype dtype, std::uint64_t bits) {
  if (is_integer(dtype)) {
    const std::int64_t value = wrap_integer(dtype, bits);
    return {std::to_string(value), fmt::format("{:#x}", value)};
  }
  return numeral_of_double(decode(format_of(dtype), bits));
}

std::vector<InputValue> inputs_behind(const Op& op, const Problem& problem, const Operand& output,
                                      std::int64_t index, std::int64_t terms) {
  const Case& test = problem.test;
  std::vector<InputValue> values;
  if (const FindSources& sources = op.oracle(output).sources) {
    for (const auto [input, at] : sources(problem, index)) {
      values.push_back(input_value(problem, input, coordinates_of(test.inputs[input].shape, at)));
    }
    return values;
  }
  const Signature& signature = op.signature;
  const Shape position = coordinates_of(output.shape, index);
  const bool reduced = op.rule(output).shape == ShapeRule::reduced;
  const LinePosition place = reduced ? LinePosition{position, 0} : part_position(test, position);

  std::optional<std::int64_t> label;
  for (int input = 0; input < std::ssize(test.inputs); ++input) {
    if (signature.inputs[input].shape == ShapeRule::reduced) {
      values.push_back(input_value(problem, input, place.line));
      if (reduced && signature.inputs[input].content == Content::index) {
        label = std::stoll(values.back().value.decimal);
      }
    }
  }
  const std::int64_t centre = label.value_or(place.step);
  const std::int64_t count = std::min(most_shown, terms);
  // A gradient that is summed from the far end has its terms after the element.
  const bool looks_ahead = !reduced && op.oracle(output).any_formula().work(test, 0) > 1 &&
                           terms == line_length(test, test.inputs.front()) - centre;
  const std::int64_t first = looks_ahead ? centre : std::max<std::int64_t>(centre + 1 - count, 0);
  for (int input = 0; input < std::ssize(test.inputs); ++input) {
    if (signature.inputs[input].shape != ShapeRule::reduced) {
      for (std::int64_t step = first; step < first + count; ++step) {
        values.push_back(input_value(problem, input, join_position(test, {place.line, step})));
      }
    }
  }
  return values;
}

}  // namespace ulpfuzz
