// Finds the elements of the inputs that no output depends on, such as those past a length.
#pragma once

#include "oracles/graph/run/schedule.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz::traced {

/// For each input, its `Operand::unused`. Empty if the case is too large to look into.
std::vector<std::vector<double>> unused_runs(const Schedule& schedule, const Problem& problem);

}  // namespace ulpfuzz::traced
