#include "core/case/attributes.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t largest_integer = std::int64_t{1} << 40;

void require(bool holds, const AttributeSignature& rule, std::string_view form) {
  if (!holds) {
    throw UsageError(fmt::format("{} must be {}", rule.name, form));
  }
}

bool all_between(const Shape& numbers, std::int64_t low, std::int64_t high) {
  return std::ranges::all_of(numbers, [=](std::int64_t n) { return n >= low && n <= high; });
}

const Attribute* find_named(const Case& test, std::string_view name) {
  const auto found = std::ranges::find(test.attributes, name, &Attribute::name);
  return found == test.attributes.end() ? nullptr : &*found;
}

Attribute parse_choice(const AttributeSignature& rule, std::string_view text) {
  const auto is_whole = [](const std::string& word) {
    return word.find_first_not_of("-0123456789") == std::string::npos;
  };
  if (std::ranges::all_of(rule.words, is_whole)) {
    return {rule.name, {text == "true" ? 1 : (text == "false" ? 0 : parse_integer(text))}};
  }
  const auto found = std::ranges::find(rule.words, text);
  if (found == rule.words.end()) {
    throw UsageError(unknown_name(rule.name, text, rule.words));
  }
  return {rule.name, {found - rule.words.begin()}, 0, *found};
}

}  // namespace

Attribute default_attribute(const AttributeSignature& rule, const Shape& shape) {
  switch (rule.kind) {
    case AttributeKind::epsilon:
    case AttributeKind::number:
      return {rule.name, {}, rule.choices.empty() ? 1e-5 : rule.choices.front()};
    case AttributeKind::scale:
      return {rule.name, {}, 1 / std::sqrt(static_cast<double>(std::max(shape.back(), 1L)))};
    case AttributeKind::flag_off:
      return {rule.name, {0}};
    case AttributeKind::flag_on:
    case AttributeKind::groups:
      return {rule.name, {1}};
    case AttributeKind::kernel:
      return {rule.name, {2, 2}};
    case AttributeKind::padding:
      return {rule.name, {0, 0}};
    case AttributeKind::stride:
    case AttributeKind::dilation:
      return {rule.name, {1, 1}};
    case AttributeKind::choice:
      return parse_attribute(rule, rule.words.front());
    case AttributeKind::permutation:
      break;
  }
  Shape reversed(shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return {rule.name, reversed};
}

Attribute parse_attribute(const AttributeSignature& rule, std::string_view text) {
  Attribute attribute{rule.name};
  Shape& numbers = attribute.integers;
  switch (rule.kind) {
    case AttributeKind::epsilon:
    case AttributeKind::scale:
      // Kernels hold these in f32.
      attribute.real = parse_number(text);
      require(attribute.real >= 0x1p-100 && attribute.real <= 0x1p100, rule,
              "a number from 2^-100 to 2^100");
      break;
    case AttributeKind::number:
      attribute.real = parse_number(text);
      require(std::isfinite(attribute.real), rule, "a finite number");
      break;
    case AttributeKind::flag_off:
    case AttributeKind::flag_on:
      require(text == "0" || text == "1" || text == "false" || text == "true", rule, "0 or 1");
      numbers = {text == "1" || text == "true" ? 1 : 0};
      break;
    case AttributeKind::groups:
      numbers = parse_integer_list(text);
      require(numbers.size() == 1 && all_between(numbers, 1, largest_integer), rule,
              "a whole number from 1 to 2^40");
      break;
    case AttributeKind::permutation:
      numbers = parse_integer_list(text);
      for (std::int64_t& axis : numbers) {
        axis += axis < 0 ? std::ssize(numbers) : 0;
      }
      break;
    case AttributeKind::choice:
      return parse_choice(rule, text);
    default:
      const std::int64_t least = rule.kind == AttributeKind::padding ? 0 : 1;
      numbers = parse_integer_list(text);
      require(
          !numbers.empty() && numbers.size() <= 2 && all_between(numbers, least, largest_integer),
          rule, fmt::format("one number from {} to 2^40, or two for height and width", least));
      numbers = {numbers.front(), numbers.back()};
  }
  return attribute;
}

std::string spell_attribute(const Attribute& attribute) {
  if (!attribute.word.empty()) {
    return attribute.word;
  }
  return attribute.integers.empty() ? spell_number(attribute.real)
                                    : fmt::format("{}", fmt::join(attribute.integers, ","));
}

const Attribute& attribute_of(const Case& test, std::string_view name) {
  if (const Attribute* const found = find_named(test, name)) {
    return *found;
  }
  throw std::out_of_range(fmt::format("{} has no attribute {}", test.op, name));
}

bool has_window(const Signature& signature) {
  return std::ranges::count(signature.attributes, AttributeKind::stride,
                            &AttributeSignature::kind) > 0;
}

std::array<WindowAxis, 2> window_of(const Case& test) {
  const Attribute* const kernel = find_named(test, "kernel");
  const Attribute* const dilation = find_named(test, "dilation");
  std::array<WindowAxis, 2> window;
  for (int i = 0; i < 2; ++i) {
    window[i] = {test.inputs[0].shape[2 + i],
                 kernel != nullptr ? kernel->integers[i] : test.inputs[1].shape[2 + i],
                 attribute_of(test, "stride").integers[i],
                 attribute_of(test, "padding").integers[i],
                 dilation != nullptr ? dilation->integers[i] : 1};
  }
  return window;
}

}  // namespace ulpfuzz
