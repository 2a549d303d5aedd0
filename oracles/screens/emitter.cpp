#include "oracles/screens/emitter.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ulpfuzz::screens {
namespace {

/// A longer kernel takes many seconds to compile.
constexpr int most_inlined = 200;

Point broadcast_to(Point point, const Coordinates& shape) {
  for (int axis = 0; axis < most_axes; ++axis) {
    point.at(axis) = shape[axis] == 1 ? Form() : point.at(axis);
  }
  return point;
}

Coordinates strides_of(const Form& form) {
  Coordinates strides = {};
  for (const auto& [variable, multiple] : form.multiples) {
    if (variable < most_axes) {
      strides.at(variable) = multiple;
    }
  }
  return strides;
}

}  // namespace

std::string substituted(std::string_view text, const std::vector<std::string>& operands) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    result += text[i] == '$' ? operands.at(text[++i] - '0') : std::string(1, text[i]);
  }
  return result;
}

Code Emitter::state(const std::string& expression, unsigned positions) {
  const std::string name = fmt::format("v{}", statements_.size());
  statements_.push_back({fmt::format("const auto {} = {};\n", name, expression), positions});
  return {name, positions};
}

std::string Emitter::word(Word value) {
  if (std::ssize(words_) == most_words) {
    throw Unsupported();
  }
  words_.push_back(value);
  return fmt::format("a.words[{}]", words_.size() - 1);
}

void Emitter::reserve_position(const Form& form) { positions_.push_back(strides_of(form)); }

// Without the constant, which callers add to an address or to a word.
Code Emitter::linear(const Form& form) {
  Code code{"Index(0)"};
  // Positions that are equal, or 0, only by chance would give a general kernel many forms.
  const bool is_new = !window_.specialises && std::ssize(positions_) < most_positions / 2;
  if (const Coordinates strides = strides_of(form); is_new || strides != Coordinates()) {
    const auto number =
        (is_new ? positions_.end() : std::ranges::find(positions_, strides)) - positions_.begin();
    if (number == most_positions) {
      throw Unsupported();
    }
    if (number == std::ssize(positions_)) {
      positions_.push_back(strides);
    }
    code = {fmt::format("p{}", number), 1U << number};
  }
  for (const auto& [number, multiple] : form.multiples) {
    if (number >= most_axes) {
      const Code own = variable(number);
      code.text += multiple == 1 ? fmt::format(" + {}", own.text)
                                 : fmt::format(" + {} * Index({})", own.text, word(multiple));
      code.positions |= own.positions;
    }
  }
  return code;
}

Code Emitter::integer(const Form& form) {
  const Code code = linear(form);
  return {fmt::format("({} + Index({}))", code.text, word(form.constant)), code.positions};
}

Code Emitter::variable(int number) {
  if (const auto known = worked_out_.find(number); known != worked_out_.end()) {
    return known->second;
  }
  const Variable own = variables_[number];
  const Code of = integer(own.of);
  return worked_out_[number] =
             state(own.kind == Variable::Kind::quotient
                       ? fmt::format("Index(Word({}) / {})", of.text, word(own.number))
                       : fmt::format("at_most(at_least({}, Index(0)), Index({}))", of.text,
                                     word(own.number - 1)),
                   of.positions);
}

std::pair<Code, Code> Emitter::load(const Tensor& tensor, const Form& index, Storage storage) {
  const IndexMap& map = tensor.offsets;
  Coordinates shape = padded({map.extents, map.extents + map.rank});
  shape[0] = max_size;  // The map may not know its first extent, and it does not matter.
  const Point at = variables_.coordinates(index, shape);
  Form offset;
  for (int axis = 0; axis < map.rank; ++axis) {
    offset.add(at.at(axis), map.strides[axis]);
  }
  const std::string type =
      fmt::format("Storage({})", window_.specialises ? std::to_string(static_cast<int>(storage))
                                                     : word(static_cast<Word>(storage)));
  const Code place = linear(offset);
  const Word address =
      reinterpret_cast<Word>(tensor.data) + offset.constant * bytes_of(tensor.dtype);
  const Code bits =
      state(fmt::format("bits_at({}, {}, {})", word(address), type, place.text), place.positions);
  return {bits, state(fmt::format("value_of({}, {})", type, bits.text), bits.positions)};
}

Code Emitter::kept(int array, const Point& at) {
  const Array& own = program_[array];
  Region read;
  for (int axis = 0; axis < most_axes; ++axis) {
    const auto [low, high] = variables_.bounds(at.at(axis));
    read.first[axis] = std::clamp<std::int64_t>(low, 0, own.shape[axis] - 1);
    read.count[axis] =
        std::clamp<std::int64_t>(high, 0, own.shape[axis] - 1) - read.first[axis] + 1;
  }
  Region& needed = window_.needed.try_emplace(array, read).first->second;
  needed = needed.hull(read);

  const auto known = window_.stored.find(array);
  const Stored stored = known == window_.stored.end() ? Stored{{{}, own.shape}} : known->second;
  const Form index = index_in(stored.region, at);
  const Code place = linear(index);
  const std::int64_t start =
      stored.offset + index.constant * own.width * std::int64_t{sizeof(double)};
  return state(
      fmt::format("kept<{}>(a.scratch + Index({}), {})", own.width, word(start), place.text),
      place.positions);
}

Code Emitter::formula(const std::string& text, const std::vector<int>& operands, const Point& at) {
  std::vector<std::string> names;
  unsigned positions = 0;
  for (const int operand : operands) {
    const Code own = value(operand, broadcast_to(at, program_[operand].shape));
    names.push_back(own.text);
    positions |= own.positions;
  }
  return state(substituted(text, names), positions);
}

Point Emitter::viewed(const Array& view, const Point& at) {
  Point source;
  for (int axis = 0; axis < most_axes; ++axis) {
    source.at(axis).constant = view.starts[axis];
  }
  for (const Stride& stride : view.strides) {
    source.at(stride.source).add(at.at(stride.axis), stride.step);
  }
  const Coordinates& shape = program_[view.operands[0]].shape;
  for (int axis = 0; axis < most_axes && view.clamps; ++axis) {
    source.at(axis) = variables_.clamped(source.at(axis), shape[axis]);
  }
  return broadcast_to(source, shape);
}

Code Emitter::inlined(const Array& array, const Point& at) {
  switch (array.kind) {
    case Array::Kind::input: {
      const Tensor& input = window_.inputs[array.index];
      return load(input, index_in({{}, array.shape}, at),
                  array.as_bits ? Storage::u16 : static_cast<Storage>(input.dtype))
          .second;
    }
    case Array::Kind::number:
      return {fmt::format("from_bits({})", word(ulpfuzz::bits_of(array.number)))};
    case Array::Kind::position: {
      const Code position = integer(at.at(array.index));
      return state(fmt::format("double{}", position.text), position.positions);
    }
    case Array::Kind::view:
      return value(array.operands[0], viewed(array, at));
    case Array::Kind::reshape:
      return value(array.operands[0], variables_.coordinates(index_in({{}, array.shape}, at),
                                                             program_[array.operands[0]].shape));
    case Array::Kind::gather: {
      const Coordinates& shape = program_[array.operands[0]].shape;
      const Code index = formula("$0", {array.operands[1]}, at);
      Point source = at;
      source.at(array.index) = variables_.read(shape[array.index]);
      worked_out_[source.at(array.index).multiples.begin()->first] =
          state(fmt::format("Index(Word({0} > 0 ? at_most({0}, from_bits({1})) : 0))", index.text,
                            word(ulpfuzz::bits_of(static_cast<double>(shape[array.index] - 1)))),
                index.positions);
      return value(array.operands[0], broadcast_to(source, shape));
    }
    default:
      return formula(array.text, array.operands, at);
  }
}

Code Emitter::value(int array, const Point& at, bool computes) {
  if (const auto known = values_.find({array, at}); known != values_.end()) {
    return known->second;
  }
  if (program_[array].kind == Array::Kind::apply && ++weight_ > most_inlined) {
    throw Unsupported();
  }
  return values_[{array, at}] =
             program_[array].is_kept && !computes ? kept(array, at) : inlined(program_[array], at);
}

void Emitter::take_as_scanned(int array) { values_[{array, loop()}] = {"scanned", every_step}; }

Emitter::Body Emitter::finish(Code result) {
  values_.clear();
  worked_out_.clear();
  return {std::exchange(statements_, {}), std::move(result)};
}

}  // namespace ulpfuzz::screens
