#include <algorithm>

#include <ulpfuzz/case.hpp>
#include <ulpfuzz/text.hpp>

namespace ulpfuzz {
namespace {

Shape without_axes(const Shape& shape, const Shape& axes) {
  Shape kept;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) {
      kept.push_back(shape[axis]);
    }
  }
  return kept;
}

}  // namespace

const Signature& find_signature(const std::vector<Signature>& signatures, std::string_view name) {
  const auto found = std::ranges::find(signatures, name, &Signature::name);
  if (found != signatures.end()) {
    return *found;
  }
  std::vector<std::string> names(signatures.size());
  std::ranges::transform(signatures, names.begin(), &Signature::name);
  throw UsageError(unknown_name("op", name, names));
}

Dtype default_dtype(const OperandSignature& operand, Dtype dtype_of_case) {
  return operand.content == Content::index ? Dtype::i64 : dtype_of_case;
}

Values default_values(const OperandSignature& operand, Dtype dtype) {
  if (operand.content == Content::index) {
    return {Pattern::indices, {}};
  }
  if (is_integer(dtype)) {
    return {Pattern::bits, {}};
  }
  return {operand.content == Content::real ? Pattern::normal : Pattern::uniform, {0, 1}};
}

Case default_case(const Signature& signature, Dtype dtype, const Shape& shape) {
  Case test;
  test.op = signature.name;
  for (const OperandSignature& input : signature.inputs) {
    const Dtype own = default_dtype(input, dtype);
    test.inputs.push_back({input.name, own, shape, {}, default_values(input, own)});
  }
  for (const OperandSignature& output : signature.outputs) {
    test.outputs.push_back({output.name, default_dtype(output, dtype)});
  }
  if (signature.axis != AxisRule::none && !shape.empty()) {
    test.axes = {rank_of(shape) - 1};
  }
  derive_shapes(test, signature);
  return test;
}

Shape common_shape(const Case& test, const Signature& signature) {
  Shape common;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    if (signature.inputs[i].shape == ShapeRule::free) {
      common = broadcast(common, test.inputs[i].shape);
    }
  }
  return common;
}

void derive_shapes(Case& test, const Signature& signature) {
  const Shape common = common_shape(test, signature);
  const auto derive = [&](Operand& operand, ShapeRule rule) {
    if (rule != ShapeRule::free) {
      operand.shape = rule == ShapeRule::reduced ? without_axes(common, test.axes) : common;
    }
  };
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    derive(test.inputs[i], signature.inputs[i].shape);
    if (test.inputs[i].name == test.in_place) {
      test.outputs.front().layout = test.inputs[i].layout;
    }
  }
  for (std::size_t i = 0; i < test.outputs.size(); ++i) {
    derive(test.outputs[i], signature.outputs[i].shape);
  }
}

bool is_variant_name(std::string_view name) {
  return !name.empty() && !name.ends_with(',') && !name.ends_with(':') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.:,+-") ==
             std::string_view::npos;
}

Shape line_axes(const Case& test, const Operand& operand) {
  if (!test.axes.empty() && operand.shape.size() == test.inputs.front().shape.size()) {
    return test.axes;
  }
  return operand.shape.empty() ? Shape{} : Shape{rank_of(operand.shape) - 1};
}

std::int64_t line_length(const Case& test, const Operand& operand) {
  std::int64_t length = 1;
  for (const std::int64_t axis : line_axes(test, operand)) {
    length = checked_product(length, operand.shape[axis]);
  }
  return length;
}

std::int64_t largest_operand(const Case& test) {
  std::int64_t size = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      size = std::max(size, element_count(operand.shape));
    }
  }
  return size;
}

std::int64_t storage_bytes(const Case& test) {
  std::int64_t bytes = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.name != test.in_place) {
        bytes += storage_of(operand.shape, operand.layout).span * bytes_of(operand.dtype);
      }
    }
  }
  return bytes;
}

}  // namespace ulpfuzz
