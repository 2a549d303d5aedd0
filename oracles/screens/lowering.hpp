// Turns the graph of a formula or a reference into a Program, with the steps of device/bounds.hpp.
#pragma once

#include "oracles/graph/run/schedule.hpp"
#include "oracles/screens/program.hpp"

namespace ulpfuzz::screens {

/// Throws Unsupported if the output is of integers or is random, or follows from a step that only
/// the host has: a sort, a scatter, an argmax, a table, packed floats, or a kernel's own choices.
void lower_graph(Program& program, const traced::Schedule& schedule, int output);

}  // namespace ulpfuzz::screens
