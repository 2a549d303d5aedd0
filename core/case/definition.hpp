// How a plugin hands over an op of its own. docs/formulas.md describes the text.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// The steps of a reference for one case.
struct Trace {
  std::string text;
  std::string refusal;        ///< Instead of a text: why the reference does not take the case.
  bool reads_values = false;  ///< The steps depend on the values of the inputs.
};

struct Definition {
  std::string text;
  /// Set for a reference, whose text has only its operands. Throws UsageError.
  std::function<Trace(const Case&)> trace = {};
};

}  // namespace ulpfuzz
