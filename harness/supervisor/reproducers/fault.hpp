// A failure, in the terms that reproducers of both languages share.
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

/// What fails, where, and with which libraries: the lines of a reproducer's first comment.
std::vector<std::string> heading_of(const Fault& fault, const Session& session);

/// How to tell that the wrong element is right again. Each text is an expression of both languages.
struct ElementCheck {
  const Operand* output;
  std::string exact;
  std::string condition;  ///< Of `got` and `exact`.
};

/// None if the fault lies in no single element.
std::optional<ElementCheck> element_check(const Fault& fault);

/// The byte that surrounds the inputs. It makes NaN of any float, unless that is the right answer.
int poison_byte(const Fault& fault);

/// The byte in and around the outputs. It is another where the fault is a stray write, which may
/// only pass on what a stray read gave.
int output_poison_byte(const Fault& fault);

/// A double as both languages read it, given the names `inf` and `nan`.
std::string real_literal(double value);

}  // namespace ulpfuzz
