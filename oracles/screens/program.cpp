#include "oracles/screens/program.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "oracles/op.hpp"
#include "oracles/screens/lowering.hpp"
#include "oracles/screens/recipes.hpp"

namespace ulpfuzz::screens {

Coordinates padded(const Shape& shape) {
  Coordinates all = traced::all_ones;
  std::ranges::copy(shape, all.begin());
  return all;
}

int Program::add(Array array) {
  arrays_.push_back(std::move(array));
  return size() - 1;
}

int Program::as_read(int number, int values) {
  const Dtype dtype = test().inputs[number].dtype;
  return problem_.flush_inputs && !is_integer(dtype)
             ? apply("flushed($0, $1)", {values, this->number(format_of(dtype).smallest_normal())})
             : values;
}

int Program::input(int number, const Coordinates& shape) {
  return as_read(number, add({.kind = Array::Kind::input, .shape = shape, .index = number}));
}

int Program::function_of_input(int number, const Coordinates& shape, const std::string& text) {
  constexpr std::int64_t patterns = 1 << 16;
  constexpr std::int64_t least_uses = 16;
  const Dtype dtype = test().inputs[number].dtype;
  if (bytes_of(dtype) != 2 || traced::volume(shape) < least_uses * patterns) {
    return apply(text, {input(number, shape)});
  }
  const int values = apply(fmt::format("value_of(Storage::{}, Word($0))", name_of(dtype)),
                           {position(0, patterns)});
  return gather(keep(apply(text, {as_read(number, values)})),
                add({.kind = Array::Kind::input, .shape = shape, .index = number, .as_bits = true}),
                0);
}

int Program::number(double value) { return add({.number = value}); }

int Program::position(int axis, std::int64_t extent) {
  Array array{.kind = Array::Kind::position, .index = axis};
  array.shape.at(axis) = extent;
  return add(std::move(array));
}

Coordinates Program::common_shape(const std::vector<int>& arrays) const {
  Coordinates shape = traced::all_ones;
  for (const int array : arrays) {
    for (int axis = 0; axis < most_axes; ++axis) {
      shape[axis] = std::max(shape[axis], arrays_[array].shape[axis]);
    }
  }
  return shape;
}

int Program::apply(std::string text, std::vector<int> operands, int width) {
  const Coordinates shape = common_shape(operands);
  return add({Array::Kind::apply, std::move(operands), shape, width, std::move(text)});
}

int Program::keep(int array) {
  arrays_[array].is_kept = true;
  return array;
}

int Program::view(int array, const Coordinates& shape, const Coordinates& starts,
                  std::vector<Stride> strides, bool clamps) {
  return add({.kind = Array::Kind::view,
              .operands = {array},
              .shape = shape,
              .width = arrays_[array].width,
              .starts = starts,
              .strides = std::move(strides),
              .clamps = clamps});
}

int Program::reshape(int array, const Coordinates& shape) {
  return add({Array::Kind::reshape, {array}, shape, arrays_[array].width});
}

int Program::gather(int source, int indices, int axis) {
  Coordinates shape = common_shape({source, indices});
  shape.at(axis) = arrays_[indices].shape.at(axis);
  return add({.kind = Array::Kind::gather,
              .operands = {source, indices},
              .shape = shape,
              .width = arrays_[source].width,
              .index = axis});
}

int Program::folded(Array array) {
  array.kind = Array::Kind::fold;
  array.shape = Region{{}, common_shape(array.operands)}.along(array.axes, Region()).count;
  return keep(add(std::move(array)));
}

int Program::fold(std::string fold, int terms, unsigned axes) {
  return folded({.operands = {terms},
                 .width = arrays_[terms].width,
                 .text = "$0",
                 .fold = std::move(fold),
                 .axes = axes});
}

int Program::contract(std::string text, int width, int left, int right, unsigned axes) {
  return folded({.operands = {left, right},
                 .width = width,
                 .text = std::move(text),
                 .fold = "Sum",
                 .axes = axes});
}

int Program::scan(std::string fold, int terms, int axis, bool reverses) {
  return add({.kind = Array::Kind::scan,
              .operands = {terms},
              .shape = arrays_[terms].shape,
              .width = arrays_[terms].width,
              .text = "$0",
              .fold = std::move(fold),
              .axes = 1U << axis,
              .reverses = reverses,
              .is_kept = true});
}

// The device computes in f64, which is too rough for operands in f64 and for 64-bit arithmetic.
Program program_of(const Problem& problem, int output) {
  const Case& test = problem.test;
  const auto is_beyond = [](const Operand& one) {
    return one.dtype == Dtype::f64 || element_count(one.shape) == 0;
  };
  if (std::ranges::any_of(test.inputs, is_beyond) || std::ranges::any_of(test.outputs, is_beyond) ||
      test.dtype() == Dtype::i64 || problem.budget.stochastic) {
    throw Unsupported();
  }
  Program program(problem);
  if (const Oracle& oracle = find_op(test.op).oracle(test.outputs[output]); oracle.graph_of) {
    lower_graph(program, traced::Schedule(oracle.graph_of(test), test, true), output);
  } else {
    follow_recipe(program, test.outputs[output]);
  }
  return program;
}

}  // namespace ulpfuzz::screens
