// Holds a target's outputs to a budget.
#pragma once

#include <functional>
#include <span>

#include <ulpfuzz/budget.hpp>

#include "core/case/verdict.hpp"
#include "oracles/judge/device_screen.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

struct Standard {
  Budget budget;

  /// The largest errors reported so far. The authority confirms whatever would pass them, and
  /// only then does a passing verdict have a worst element.
  std::optional<Errors> records;

  /// The outputs change with their poison. In a dtype whose poison is also a possible result,
  /// this tells an unwritten element from one that is wrong by chance.
  bool follows_poison = false;

  bool profile = false;  ///< The verdict is to have a profile and an error map.

  DeviceScreen device = {};  ///< May be empty.
};

/// Screens every element, then has the authority confirm what is to be reported. Throws
/// Interrupted if the executor does.
Verdict judge(const Problem& problem, const Standard& standard, Outputs& outputs);

/// Takes consecutive exact values of an output: doubles, or 64-bit integers for an integer
/// output. Called from many threads.
using ExactWriter = std::function<void(int output, const Range& range, const void* values)>;

/// Gives every exact value, as the screen has it.
void write_exact(const Problem& problem, const ExactWriter& write);

}  // namespace ulpfuzz
