// Makes the oracles of an op from its graph.
#pragma once

#include "oracles/graph/graph.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz::traced {

/// Returns the graph of a case. A formula has one graph for all cases.
using GraphOf = std::function<std::shared_ptr<const Graph>(const Case&)>;

Op op_of(Signature signature, const GraphOf& graph_of);

}  // namespace ulpfuzz::traced
