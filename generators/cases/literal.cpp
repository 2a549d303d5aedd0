#include "generators/cases/literal.hpp"

#include <algorithm>
#include <array>

#include <ulpfuzz/dimensions.hpp>

#include "generators/cases/reshape.hpp"
#include "generators/values/source.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t longest_line = 16;

/// The row-major index of the operand's element at a position in the common shape.
std::int64_t index_at(const Operand& input, ShapeRule rule, Shape position, const Shape& axes) {
  if (rule == ShapeRule::reduced) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      position.erase(position.begin() + *axis);
    }
  }
  auto coordinate = position.end() - rank_of(input.shape);
  std::int64_t index = 0;
  for (const std::int64_t extent : input.shape) {
    index = index * extent + std::min(*coordinate++, extent - 1);
  }
  return index;
}

double value_at(const ValueSource& source, Dtype dtype, std::int64_t index) {
  double real = 0;
  std::int64_t integer = 0;
  if (is_integer(dtype)) {
    source.read(std::array{index}, &integer);
    return static_cast<double>(integer);
  }
  source.read(std::array{index}, &real);
  return real;
}

bool is_drawn(const Operand& input) {
  return input.values.pattern != Pattern::constant && input.values.pattern != Pattern::list;
}

/// For an op whose elements have no line of their own: the whole case, if it is that small.
std::optional<Case> literal_case(const Case& test) {
  Case literal = test;
  for (Operand& input : literal.inputs) {
    const std::int64_t count = element_count(input.shape);
    if (count < 1 || count > longest_line) {
      return std::nullopt;
    }
    Values values{Pattern::list, {}};
    for (std::int64_t index = 0; index < count; ++index) {
      values.arguments.push_back(value_at(ValueSource(test, input), input.dtype, index));
    }
    input.values = is_drawn(input) ? values : input.values;
  }
  return std::ranges::any_of(test.inputs, is_drawn) ? std::optional(literal) : std::nullopt;
}

}  // namespace

std::optional<Case> literal_line(const Case& test, const Signature& signature,
                                 const Shape& position) {
  const OperandSignature& output = signature.outputs.front();
  if (!letters_of(signature).empty() || !broadcasts(output) || output.shape == ShapeRule::last ||
      output.shape == ShapeRule::permuted) {
    return literal_case(test);
  }
  Shape start = position;
  Case line = test;
  for (int axis = 0; axis < rank_of(common_shape(test, signature)); ++axis) {
    if (std::ranges::count(test.axes, axis) == 0) {
      line = with_extent(std::move(line), signature, axis, 1);
    } else if (output.shape == ShapeRule::reduced) {
      start.insert(start.begin() + axis, 0);
    }
  }
  const Shape shape = common_shape(line, signature);

  if (element_count(shape) < 1 || element_count(shape) > longest_line ||
      std::ranges::none_of(test.inputs, is_drawn)) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const Operand& input = test.inputs[i];
    const ValueSource source(test, input);
    Values values{Pattern::list, {}};
    for (std::int64_t k = 0; k < element_count(line.inputs[i].shape); ++k) {
      Shape place = start;
      const Shape within = coordinates_of(shape, k);
      for (const std::int64_t axis : test.axes) {
        place[axis] = within[axis];
      }
      const std::int64_t index = index_at(input, signature.inputs[i].shape, place, test.axes);
      values.arguments.push_back(value_at(source, input.dtype, index));
    }
    line.inputs[i].values = values;
  }
  return line;
}

}  // namespace ulpfuzz
