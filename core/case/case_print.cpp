// A case as one line. Values and seed are always spelled out, so a line leans on few defaults.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

template <class Items, class Spell>
std::string joined(const Items& items, Spell spell) {
  std::string text;
  for (const auto& item : items) {
    text += (text.empty() ? "" : ",") + spell(item);
  }
  return text;
}

std::string spell_pattern(const Values& values) {
  if (values.pattern == Pattern::bits && values.arguments.size() == 1) {
    return fmt::format("bits({:#x})", static_cast<std::uint64_t>(values.arguments.front()));
  }
  const std::string arguments = joined(values.arguments, spell_number);
  if (values.pattern == Pattern::list) {
    return "[" + arguments + "]";
  }
  return std::string(name_of(values.pattern)) + (arguments.empty() ? "" : "(" + arguments + ")");
}

std::string spell_patch(const Patch& patch) {
  const std::string value = spell_number(patch.value);
  return patch.first == patch.last ? fmt::format("{}:{}", patch.first, value)
                                   : fmt::format("{}..{}:{}", patch.first, patch.last, value);
}

/// The shapes up to the last free one, without those at the end that go without saying.
std::string spell_shapes(const Case& test, const Signature& signature) {
  std::vector<Shape> shapes;
  std::size_t count = 0;
  for_each_operand(test, signature, [&](const Operand& operand, const OperandSignature& rule) {
    if (rule.shape == ShapeRule::free || !shapes.empty()) {
      shapes.push_back(operand.shape);
      count = rule.shape == ShapeRule::free ? shapes.size() : count;
    }
  });
  shapes.resize(count);
  while (shapes.size() > 1 && shapes.back() == shapes.front() && !signature.strict_axes) {
    shapes.pop_back();
  }
  return joined(shapes, [](const Shape& shape) { return to_string(shape); });
}

void append(std::string& line, std::string_view prefix, std::string_view key,
            std::string_view value) {
  if (!value.empty()) {
    line += fmt::format(" {}{}={}", prefix, key, value);
  }
}

std::string spell_list(const Shape& list) { return fmt::format("{}", fmt::join(list, ",")); }

void append_layout(std::string& line, std::string_view prefix, const Layout& layout) {
  append(line, prefix, "order", spell_list(layout.order));
  append(line, prefix, "step", spell_list(layout.step));
  append(line, prefix, "pad", spell_list(layout.pad));
  append(line, prefix, "offset", layout.offset == 0 ? "" : std::to_string(layout.offset));
}

void append_dtype(std::string& line, const Operand& operand, Dtype usual) {
  append(line, operand.name + ".", "dtype", operand.dtype == usual ? "" : name_of(operand.dtype));
}

}  // namespace

std::string to_line(const Case& test, const Signature& signature) {
  std::string line =
      fmt::format("{} {} {}", test.op, name_of(test.dtype()), spell_shapes(test, signature));
  append(line, "", "axis", signature.axis == AxisRule::last ? "" : spell_list(test.axes));
  for (std::size_t i = 0; i < test.attributes.size(); ++i) {
    const AttributeSignature& rule = signature.attributes[i];
    const bool goes_unsaid = rule.kind == AttributeKind::scale &&
                             test.attributes[i] == default_attribute(rule, test.inputs[0].shape);
    append(line, "", rule.name, goes_unsaid ? "" : spell_attribute(test.attributes[i]));
  }
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const Operand& input = test.inputs[i];
    const std::string prefix = test.inputs.size() == 1 ? "" : input.name + ".";
    append_dtype(line, input, default_dtype(signature.inputs[i], test));
    append(line, prefix, "values", spell_pattern(input.values));
    append(line, prefix, "along", joined(input.values.along, spell_patch));
    append(line, prefix, "at", joined(input.values.at, spell_patch));
    append_layout(line, input.name + ".", input.layout);
  }
  for (std::size_t i = 0; i < signature.outputs.size(); ++i) {
    const Operand& output = test.outputs[i];
    append_dtype(line, output, default_dtype(signature.outputs[i], test));
    if (i > 0 || test.in_place.empty()) {
      append_layout(line, output.name + ".", output.layout);
    }
  }
  append(line, "", "unused", test.poisons_unused ? "nan" : "");
  append(line, "", "inplace", test.in_place);
  append(line, "", "variant", test.variant);
  append(line, "", "seed", std::to_string(test.seed));
  return line;
}

}  // namespace ulpfuzz
