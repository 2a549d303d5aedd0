// What the C++ and Python reproducers both need to know about a failure.
#pragma once

#include <string>

#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

struct Fault {
  TargetDtype subject;
  Case test;  ///< With the target's optional outputs.
  std::string line;
  Verdict verdict;
};

/// Returns the lines of a reproducer's first comment: the failure, the case, the device and the
/// versions.
std::vector<std::string> heading_of(const Fault& fault, const Session& session);

/// The check that the wrong element has been fixed. Both expressions are valid in C++ and Python.
struct ElementCheck {
  const Operand* output;
  std::string exact;
  std::string condition;  ///< True once the variable `got` is close enough to `exact`.
};

/// Returns nothing if the fault is not a wrong value of one element.
std::optional<ElementCheck> element_check(const Fault& fault);

/// The byte that surrounds the inputs. It is 0xff, which is NaN in every float format. It is 0 if
/// an unwritten element of 0xff bytes would pass the check.
int poison_byte(const Fault& fault);

/// The byte in and around the outputs. For an out-of-bounds write it differs from `poison_byte`, or
/// copying an input's margin into an output's margin would change nothing.
int output_poison_byte(const Fault& fault);

/// Returns a literal that is valid in C++ and Python. Reproducers define `inf` and `nan`.
std::string real_literal(double value);

}  // namespace ulpfuzz
