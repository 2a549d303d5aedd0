// Writes a Python reproducer. Only Python can find the source and the dependencies of a target's
// function, so this file describes the fault as a Python dict, and the module `ulpfuzz._emit`
// writes the script from that.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "harness/supervisor/reproducers/emit.hpp"
#include "harness/supervisor/reproducers/formulas.hpp"

namespace ulpfuzz {
namespace {

/// Returns a Python bytes literal. It is not a str, because a path need not be UTF-8.
std::string quoted_bytes(std::string_view text) {
  std::string literal = "b'";
  for (const char letter : text) {
    literal += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return literal + "'";
}

std::string tuple_of(const Shape& numbers) {
  return fmt::format("({}{})", fmt::join(numbers, ", "), numbers.size() == 1 ? "," : "");
}

std::string described(const Operand& operand, const std::string& function) {
  const Storage storage = storage_of(operand.shape, operand.layout);
  return fmt::format(
      "{{'name': '{}', 'dtype': '{}', 'width': {}, 'shape': {}, 'strides': {}, 'start': {}, "
      "'size': {}, 'is_plain': {:d}, 'function': {}}},",
      operand.name, name_of(operand.dtype), 8 * bytes_of(operand.dtype), tuple_of(operand.shape),
      tuple_of(storage.strides), operand.layout.offset + storage.origin,
      operand.layout.offset + storage.span, operand.layout == Layout{}, quoted_bytes(function));
}

/// Returns dict entries from each attribute's name to the Python source of its value.
std::string attributes_of(const Fault& fault) {
  const Signature& signature = *fault.subject.signature;
  std::string text;
  if (signature.axis == AxisRule::one || signature.axis == AxisRule::several) {
    const bool several =
        signature.axis == AxisRule::several && fault.subject.target->domain.several_axes;
    text = fmt::format("'axis': '{}',", several ? tuple_of(fault.test.axes)
                                                : std::to_string(fault.test.axes.front()));
  }
  for (std::size_t i = 0; i < signature.attributes.size(); ++i) {
    const Attribute& attribute = fault.test.attributes[i];
    const AttributeKind kind = signature.attributes[i].kind;
    std::string value = tuple_of(attribute.integers);
    if (is_real(kind)) {
      value = real_literal(attribute.real);
    } else if (kind == AttributeKind::flag_off || kind == AttributeKind::flag_on) {
      value = attribute.integers.front() == 0 ? "False" : "True";
    } else if (kind == AttributeKind::groups || kind == AttributeKind::choice) {
      value = std::to_string(attribute.integers.front());
    }
    text += fmt::format("'{}': '{}',", attribute.name, value);
  }
  return text;
}

std::string description_of(const Session& session, const Fault& fault) {
  const TargetInfo& target = *fault.subject.target;
  const Signature& signature = *fault.subject.signature;
  std::string inputs;
  std::string outputs;
  for (const Operand& input : fault.test.inputs) {
    inputs += described(input, bits_function(fault.test, input, Language::python));
  }
  for (const Operand& output : fault.test.outputs) {
    outputs += described(output, "");
  }
  std::string python_plugins;
  for (const std::string& plugin : session.plugins()) {
    python_plugins +=
        needs_python(plugin) && plugin != target.plugin ? quoted_bytes(plugin) + "," : "";
  }
  std::string element = "None";
  if (const auto check = element_check(fault); check && fault.verdict.worst) {
    element = fmt::format("{{'output': '{}', 'position': {}, 'exact': '{}', 'condition': '{}'}}",
                          check->output->name, tuple_of(fault.verdict.worst->position),
                          check->exact, check->condition);
  }
  return fmt::format(
      "{{'heading': {}, 'plugin': {}, 'target': {}, 'device': '{}', 'symptom': '{}', 'inputs': "
      "[{}], "
      "'outputs': [{}], 'attributes': {{{}}}, 'in_place': '{}', 'variant': {}, 'own_outputs': "
      "{:d}, "
      "'converts': {:d}, 'has_free_shape': {:d}, 'poison': {}, 'output_poison': {}, 'timeout': {}, "
      "'element': {}, 'python_plugins': [{}]}}",
      quoted_bytes(fmt::format("{}", fmt::join(heading_of(fault, session), "\n"))),
      quoted_bytes(target.plugin), quoted_bytes(target.name), target.device,
      name_of(fault.verdict.symptom), inputs, outputs, attributes_of(fault), fault.test.in_place,
      std::ranges::find(target.variants, fault.test.variant) - target.variants.begin(),
      target.own_outputs, signature.converts, signature.outputs.front().shape == ShapeRule::free,
      poison_byte(fault), output_poison_byte(fault),
      target.compiles ? session.client().settings().compile_timeout_seconds
                      : session.timeout_seconds(),
      element, python_plugins);
}

}  // namespace

Words write_python(const Session& session, const Fault& fault, const std::filesystem::path& path,
                   const std::filesystem::path& scratch) {
  replace_file(scratch / "fault", description_of(session, fault));
  Words command = python_command("ulpfuzz._emit");
  command.insert(command.end() - 1, {scratch / "fault", scratch / "script"});
  if (const Finished written = run_to_end(command); !written.succeeded) {
    throw Unavailable(fmt::format("--emit: cannot write {}: {}", path.string(), written.output));
  }
  write_reproducer(path, read_file(scratch / "script", std::int64_t{1} << 30));
  return {command.front(), absolute(path)};
}

}  // namespace ulpfuzz
