#include "harness/supervisor/reproducers/fault.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// Replaces the characters with which a plugin's text could end the comment, and shortens long
/// lines, such as a case with a list of values.
std::string comment_line(std::string_view text) {
  constexpr std::size_t longest = 400;
  std::string line(text.substr(0, longest));
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter > '~' || letter == '\\'; },
      '?');
  return line + (text.size() > longest ? "..." : "");
}

/// The exact value has more digits than a double holds, which matters for an f64 output.
long double exact_of(const Element& element) {
  return std::strtold(element.exact.hex.c_str(), nullptr);
}

std::string float_condition(const Fault& fault, const Element& element, Dtype dtype) {
  const FloatFormat format = format_of(dtype);
  const long double exact = exact_of(element);
  const auto rounded = static_cast<double>(exact);
  if (std::isnan(rounded)) {
    return "isnan(got)";
  }
  const bool is_measured = fault.verdict.symptom == Symptom::inaccurate || element.allowed > 0;
  if (is_measured && std::abs(rounded) <= format.largest) {
    if (exact == 0 && parse_number(element.got.hex) == 0) {
      return "copysign(1.0, got) == copysign(1.0, exact)";
    }
    const double rest = dtype == Dtype::f64 ? static_cast<double>(exact - rounded) : 0;
    return fmt::format("fabs(got - exact{}) <= {}",
                       rest == 0 ? "" : fmt::format(" - ({})", real_literal(rest)),
                       real_literal(element.allowed));
  }
  // If the exact value overflows the format, the result only has to overflow too.
  if (format.width == 8 && std::abs(rounded) > format.largest) {
    return fmt::format("not (fabs(got) < {})", real_literal(format.largest));
  }
  const double nearest = round_to(format, rounded);
  return std::abs(rounded) > format.largest ? "got == " + real_literal(nearest) : "isfinite(got)";
}

}  // namespace

std::vector<std::string> heading_of(const Fault& fault, const Session& session) {
  std::vector<std::string> lines = {fmt::format("{} in {}: {}", fault.subject.target->name,
                                                name_of(fault.test.dtype()),
                                                name_of(fault.verdict.symptom))};
  for (const std::string_view line : split(fault.verdict.detail, "\n")) {
    lines.emplace_back(line);
  }
  const DeviceInfo& device = session.capabilities().device;
  std::string setting = "Seen on " + device.name;
  for (const auto& [name, version] : device.versions) {
    setting += fmt::format("; {}: {}", name, version);
  }
  lines.insert(lines.end(), {"", "Case: " + fault.line, setting,
                             "The exit status is 0 only once the fault is gone."});
  std::ranges::transform(lines, lines.begin(), comment_line);
  return lines;
}

std::optional<ElementCheck> element_check(const Fault& fault) {
  constexpr std::array of_elements = {Symptom::inaccurate, Symptom::non_finite, Symptom::unwritten};
  const std::optional<Element>& element = fault.verdict.worst;
  if (!element || std::ranges::count(of_elements, fault.verdict.symptom) == 0) {
    return std::nullopt;
  }
  const Operand& output = *std::ranges::find(fault.test.outputs, element->output, &Operand::name);
  if (is_integer(output.dtype)) {
    // C++ has no literal for the smallest i64.
    const bool least = element->exact.decimal == std::to_string(INT64_MIN);
    return ElementCheck{&output,
                        least ? fmt::format("{} - 1", INT64_MIN + 1) : element->exact.decimal,
                        "got == exact"};
  }
  return ElementCheck{&output, real_literal(static_cast<double>(exact_of(*element))),
                      float_condition(fault, *element, output.dtype)};
}

int poison_byte(const Fault& fault) {
  const std::optional<ElementCheck> check = element_check(fault);
  const bool would_pass = check && (check->exact == "nan" || check->exact == "-1" ||
                                    check->exact == "255" || check->condition.starts_with("not"));
  return would_pass && fault.verdict.symptom == Symptom::unwritten ? 0 : 0xff;
}

int output_poison_byte(const Fault& fault) {
  return fault.verdict.symptom == Symptom::out_of_bounds ? 0x55 : poison_byte(fault);
}

std::string real_literal(double value) {
  if (std::isnan(value)) {
    return "nan";
  }
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

}  // namespace ulpfuzz
