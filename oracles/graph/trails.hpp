// Finds the outputs that hold the answer of a sort in another form.
//
// A router may add an offset to its experts, look them up in a table, transpose them, or append a
// column. Such an output holds a *label* for each chosen position. If the label does not depend on
// the place in the answer, it can be worked out for every position along the sorted axis. The sort
// then checks the stored labels as it would check stored positions.
#pragma once

#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

/// Whether a node gives the positions of the largest or least elements along one axis.
bool ranks(const Node& node);

/// The axis of such a node.
int ranked_axis(const Node& node);

/// The way from a sort's answer to a node.
struct Trail {
  struct Move {
    int node = 0;
    std::size_t operand = 0;  ///< Which of its operands has the answer.
    bool operator==(const Move&) const = default;
  };

  int sort = 0;
  int labels =
      -1;  ///< Has the extents of what is sorted. -1 if the positions are their own labels.
  std::vector<Move> moves = {};
};

/// Every sort whose whole answer is in a node. It appends the nodes of their labels.
std::vector<Trail> trails_to(Builder& builder, int node);

/// Undoes the moves on `x`, which has the extents of the trail's end.
int moved_back(Builder& builder, const Trail& trail, int x);

}  // namespace ulpfuzz::traced
