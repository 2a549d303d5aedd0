// An op's attributes other than its axis, and the window that some of them describe.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// `shape` is the first input's.
Attribute default_attribute(const AttributeSignature& rule, const Shape& shape);

/// Throws UsageError, with the form that the attribute takes.
Attribute parse_attribute(const AttributeSignature& rule, std::string_view text);

/// What follows the `=` in a case line.
std::string spell_attribute(const Attribute& attribute);

/// The first attribute of a kind, or null.
template <class AnyCase>
auto* find_attribute(AnyCase& test, const Signature& signature, AttributeKind kind) {
  const auto rule = std::ranges::find(signature.attributes, kind, &AttributeSignature::kind);
  return rule == signature.attributes.end() ? nullptr
                                            : &test.attributes[rule - signature.attributes.begin()];
}

/// Throws std::out_of_range if the case has none of that name.
const Attribute& attribute_of(const Case& test, std::string_view name);

/// A window's way along one axis of the first input.
struct WindowAxis {
  std::int64_t extent = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;

  /// From its first tap to its last, both included.
  [[nodiscard]] std::int64_t reach() const { return checked_product(kernel - 1, dilation) + 1; }

  /// How many places it takes; 0 if it does not fit.
  [[nodiscard]] std::int64_t places() const {
    const std::int64_t room = extent + 2 * padding - reach();
    return room < 0 ? 0 : room / stride + 1;
  }
};

bool has_window(const Signature& signature);

/// Height and width. Without the attribute `kernel`, the second input's last two extents serve.
std::array<WindowAxis, 2> window_of(const Case& test);

}  // namespace ulpfuzz
