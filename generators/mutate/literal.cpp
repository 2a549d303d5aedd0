#include "generators/mutate/literal.hpp"

#include <algorithm>
#include <array>

#include "core/case/dimensions.hpp"
#include "generators/mutate/reshape.hpp"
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

/// For an op that does not work along lines, spells out the whole case if it is small enough.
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

bool has_lines(const Signature& signature) {
  const OperandSignature& output = signature.outputs.front();
  return !has_named_axes(signature) && broadcasts(output) && output.shape != ShapeRule::last &&
         output.shape != ShapeRule::permuted;
}

/// The line behind one element of the first output.
class Line {
 public:
  Line(const Case& test, const Signature& signature, Shape position)
      : test_(test), signature_(signature), start_(std::move(position)), alone_(test) {
    for (int axis = 0; axis < rank_of(common_shape(test, signature)); ++axis) {
      if (std::ranges::count(test.axes, axis) == 0) {
        alone_ = with_extent(std::move(alone_), signature, axis, 1);
      } else if (signature.outputs.front().shape == ShapeRule::reduced) {
        start_.insert(start_.begin() + axis, 0);
      }
    }
  }

  /// A case that has the shape of this line alone.
  [[nodiscard]] const Case& alone() const { return alone_; }

  /// Every `step`th value that an input has on it.
  [[nodiscard]] std::vector<double> values(std::size_t i, std::int64_t step = 1) const {
    const Shape shape = common_shape(alone_, signature_);
    const Operand& input = test_.inputs[i];
    const ValueSource source(test_, input);
    std::vector<double> found;
    for (std::int64_t k = 0; k < element_count(alone_.inputs[i].shape); k += step) {
      Shape place = start_;
      const Shape within = coordinates_of(shape, k);
      for (const std::int64_t axis : test_.axes) {
        place[axis] = within[axis];
      }
      const std::int64_t index = index_at(input, signature_.inputs[i].shape, place, test_.axes);
      found.push_back(value_at(source, input.dtype, index));
    }
    return found;
  }

 private:
  const Case& test_;
  const Signature& signature_;
  Shape start_;
  Case alone_;
};

}  // namespace

std::optional<Case> literal_line(const Case& test, const Signature& signature,
                                 const Shape& position) {
  if (!has_lines(signature)) {
    return literal_case(test);
  }
  const Line line(test, signature, position);
  Case literal = line.alone();
  const std::int64_t length = element_count(common_shape(literal, signature));
  if (length < 1 || length > longest_line || std::ranges::none_of(test.inputs, is_drawn)) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    literal.inputs[i].values = {Pattern::list, line.values(i)};
  }
  return literal;
}

std::vector<double> sample_of_line(const Case& test, const Signature& signature,
                                   const Shape& position, int input) {
  if (!has_lines(signature) || element_count(test.inputs[input].shape) == 0) {
    return {};
  }
  const Line line(test, signature, position);
  // An odd step meets both halves of a pattern that alternates.
  return line.values(input, element_count(line.alone().inputs[input].shape) / 4096 | 1);
}

}  // namespace ulpfuzz
