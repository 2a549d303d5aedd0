// Makes the outputs of a graph agree with the choices that the kernel made.
//
// Some steps jump: a rounding, a floor, a comparison, a sort, a random draw. A sound kernel may
// land on either side of such a jump, and all that follows has to be right for the side that it
// took. If an output shows the side, as the scale of a quantised block or the experts of a router
// do, the other outputs are judged against that output as the kernel stored it. The output itself
// is judged against the inputs. A choice that no output shows stays in doubt, and widens what
// follows it.
#pragma once

#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

/// Sets `following` of every output, and appends the nodes that it needs. Throws UsageError if an
/// output depends on random numbers that no output shows.
void follow_choices(Graph& graph, Builder& builder);

/// The values that the kernel stored in an output, with the extents of a node of the same size.
int stored_values(Builder& builder, int output, int model);

}  // namespace ulpfuzz::traced
