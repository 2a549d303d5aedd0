#include "harness/supervisor/reproducers/cpp_main.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/supervisor/reproducers/formulas.hpp"

namespace ulpfuzz {
namespace {

std::string definition_of(const Operand& operand, const std::string& bits) {
  const Storage storage = storage_of(operand.shape, operand.layout);
  return fmt::format(
      "  Operand {0}{{\"{0}\", /*{1}*/ {2}, {3}, {{{4}}}, {{{5}}}, {6}, {7}}};\n  {0}.load({8});\n",
      operand.name, name_of(operand.dtype), static_cast<int>(operand.dtype),
      bytes_of(operand.dtype), fmt::join(operand.shape, ", "), fmt::join(storage.strides, ", "),
      operand.layout.offset + storage.origin, operand.layout.offset + storage.span, bits);
}

Words names_in(const std::vector<Operand>& operands, const std::string& prefix) {
  Words names;
  for (const Operand& operand : operands) {
    names.push_back(prefix + operand.name);
  }
  return names;
}

std::string call_of(const Fault& fault) {
  const Case& test = fault.test;
  const TargetInfo& target = *fault.subject.target;
  Words attributes;
  if (!test.axes.empty()) {
    attributes.push_back(fmt::format("{{\"axis\", {{{}}}, 0}}", fmt::join(test.axes, ", ")));
  }
  for (const Attribute& one : test.attributes) {
    attributes.push_back(fmt::format("{{\"{}\", {{{}}}, {}}}", one.name,
                                     fmt::join(one.integers, ", "), real_literal(one.real)));
  }
  return fmt::format("call({}, {{{}}}, {{{}}}, {{{}}}, {});\n", cpp_string(target.name),
                     fmt::join(names_in(test.inputs, "&"), ", "),
                     fmt::join(names_in(test.outputs, "&"), ", "), fmt::join(attributes, ", "),
                     std::ranges::find(target.variants, test.variant) - target.variants.begin());
}

std::string check_of_element(const ElementCheck& check, const Element& element) {
  const Dtype dtype = check.output->dtype;
  const std::string bits = fmt::format("element({}, {})", element.output, element.index);
  const std::string got = is_integer(dtype)
                              ? fmt::format("std::{}int{}_t({})", dtype == Dtype::u8 ? "u" : "",
                                            8 * bytes_of(dtype), bits)
                              : fmt::format("decode({}, {})", bits, format_arguments(dtype));
  return fmt::format(
      "  const {} got = {}, exact = {};\n  {}(\"{}[{}]\", got, exact);\n  return {};\n",
      is_integer(dtype) ? "long long" : "double", got, check.exact,
      is_integer(dtype) ? "print_integer" : "print_real", element.output,
      fmt::join(element.position, ","), check.condition);
}

/// Returns the statements that end `run()`. They call the checks in parts/operands.hpp. `reload`
/// restores an input that the call overwrites in place.
std::string check_of(const Fault& fault, const std::string& reload) {
  const Case& test = fault.test;
  if (const auto check = element_check(fault); check && fault.verdict.worst) {
    return check_of_element(*check, *fault.verdict.worst);
  }
  Words conditions;
  if (fault.verdict.symptom == Symptom::out_of_bounds) {
    conditions.push_back(fmt::format("stayed_in_bounds({{{}, {}}})",
                                     fmt::join(names_in(test.inputs, "&"), ", "),
                                     fmt::join(names_in(test.outputs, "&"), ", ")));
  } else if (fault.verdict.symptom == Symptom::input_modified) {
    for (const Operand& input : test.inputs) {
      if (input.name != test.in_place &&
          std::ranges::count(fault.subject.target->overwrites, input.name) == 0) {
        conditions.push_back(fmt::format("is_unchanged({0}, {0}_bits)", input.name));
      }
    }
  } else if (fault.verdict.symptom == Symptom::nondeterministic) {
    conditions.push_back(fmt::format("gives_same_bits({{{}}}, [&] {{\n{}    {}  }})",
                                     fmt::join(names_in(test.outputs, "&"), ", "), reload,
                                     call_of(fault)));
  }
  // A crash, an error or a hang needs no check, because `run()` does not get this far.
  return conditions.empty() ? "  return true;\n"
                            : fmt::format("  return {};\n", fmt::join(conditions, " && "));
}

}  // namespace

std::string cpp_main(const Fault& fault, double timeout_seconds) {
  const Case& test = fault.test;
  std::string formulas;
  std::string body;
  for (const Operand& input : test.inputs) {
    formulas += bits_function(test, input, Language::cpp);
    body += definition_of(input, input.name + "_bits");
  }
  std::string reload;
  for (const Operand& output : test.outputs) {
    if (&output == &test.outputs.front() && !test.in_place.empty()) {
      body += fmt::format("  Operand& {} = {};\n", output.name, test.in_place);
      reload = fmt::format("    {0}.load({0}_bits);\n", test.in_place);
    } else {
      body += definition_of(output, "");
    }
  }
  if (fault.verdict.symptom == Symptom::hang) {
    body += fmt::format("  alarm({});  // The call does not return.\n",
                        static_cast<std::int64_t>(std::ceil(timeout_seconds)));
  }
  return fmt::format("{}\nbool run() {{\n{}  {}{}}}\n", formulas, body, call_of(fault),
                     check_of(fault, reload));
}

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    literal += is_plain ? std::string(1, letter)
                        : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + "\"";
}

}  // namespace ulpfuzz
