// Which regions of which nodes it takes to evaluate some parts, and what that costs.
#pragma once

#include <functional>
#include <span>

#include "oracles/graph/run/schedule.hpp"

namespace ulpfuzz::traced {

struct Plan {
  struct Piece {
    int node = 0;
    Region region;
    bool stands_alone = false;  ///< It is not made from other pieces of this plan.
    int last_user = 0;          ///< The last node that reads this piece's node.
  };

  /// Operands come first. A node has several pieces only where it is read in places far apart.
  std::vector<Piece> pieces;

  double largest = 0;  ///< The elements of the largest piece.
  double memory = 0;   ///< The most elements that are needed at one time.
  double terms = 0;    ///< As `largest`, but a contraction counts with its products.
  double cost = 0;     ///< In the time that a pointwise node takes for an element.
};

/// Whether a part can be had without its operands.
using StandsAlone = std::function<bool(int node, const Region& region)>;

Plan plan_of(const Schedule& schedule, std::span<const Part> wanted,
             const StandsAlone& stands_alone);

/// A block of this many elements, with its errors, stays in the second-level cache.
inline constexpr double preferred_elements = 1 << 14;
/// What one thread should hold at a time, in elements.
inline constexpr double most_held_elements = 1 << 20;

inline constexpr unsigned all_axes = (1U << most_axes) - 1;

/// Chooses the shape of the parts that `whole` is evaluated in. It halves the axis that repeats the
/// least work, until the pieces fit in the cache, or until they fit in memory and halving any axis
/// would repeat much. It halves only `axes`. If `whole` has the terms of a fold, `folded` has the
/// fold's axes.
Coordinates fitted_shape(const Region& whole, unsigned axes, unsigned folded,
                         const std::function<Plan(const Region&)>& plan_for);

}  // namespace ulpfuzz::traced
