// What an op takes and gives. This is all that a generator knows about an op.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ulpfuzz {

/// How an operand's shape relates to the first input's.
enum class ShapeRule : std::int32_t {
  free,       ///< Given by the case. Free operands broadcast against each other.
  broadcast,  ///< The broadcast of the free operands.
  reduced,    ///< The same, with the op's axes dropped.
};

constexpr std::array<std::string_view, 3> names_of(ShapeRule /*tag*/) {
  return {"free", "broadcast", "reduced"};
}

/// What an input holds.
enum class Content : std::int32_t {
  real,
  positive,     ///< Any value is valid, but negative ones only give NaN.
  probability,  ///< In [0, 1].
  index,        ///< A position along the op's axis.
};

constexpr std::array<std::string_view, 4> names_of(Content /*tag*/) {
  return {"real", "positive", "probability", "index"};
}

enum class AxisRule : std::int32_t { none, last, one, several };

constexpr std::array<std::string_view, 4> names_of(AxisRule /*tag*/) {
  return {"none", "last", "one", "several"};
}

/// How the terms of a line combine, which decides the values that make a case sharp.
enum class Combination : std::int32_t { none, sum, maximum, exponentials };

constexpr std::array<std::string_view, 4> names_of(Combination /*tag*/) {
  return {"none", "sum", "maximum", "exponentials"};
}

struct OperandSignature {
  std::string name;
  ShapeRule shape = ShapeRule::free;
  Content content = Content::real;
};

struct Signature {
  std::string name;
  std::string formula;
  std::vector<OperandSignature> inputs;
  std::vector<OperandSignature> outputs;
  AxisRule axis = AxisRule::none;
  Combination combination = Combination::none;
  bool takes_integers = false;
  bool needs_terms = false;  ///< The op has no value over an axis of length 0.
};

/// Throws UsageError, naming the nearest op, if there is none called `name`.
const Signature& find_signature(const std::vector<Signature>& signatures, std::string_view name);

}  // namespace ulpfuzz
