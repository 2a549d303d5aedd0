// Shapes and axes that kernels get wrong.
#pragma once

#include <ulpfuzz/domain.hpp>
#include <ulpfuzz/shape.hpp>

#include "core/case/signature.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

struct Geometry {
  Shape shape;
  Shape axes;
};

/// A size to come close to.
struct Edge {
  enum class Side { below, at, above };

  std::int64_t elements;
  Side side;
  bool odd =
      false;  ///< Below it, with two axes or more and no extent that a shift could divide by.
};

/// One extent that a case is about, and how many times the other axes repeat it.
struct Feature {
  std::int64_t extent;
  std::int64_t repeats;
  bool on_any_axis = false;
};

Feature draw_feature(Draw& draw, const Domain& domain);

/// What the other axes of a large case multiply to.
std::int64_t draw_slice(Draw& draw, std::int64_t usual_width);

/// `wanted`, if the op and the domain take that rank.
int draw_rank(Draw& draw, int wanted, const Signature& signature, const Domain& domain);

Shape draw_axes(Draw& draw, int rank, const Signature& signature, const Domain& domain);

Geometry ordinary_geometry(Draw& draw, const Signature& signature, const Domain& domain);

/// The size is spread over outer, axis and inner extents in any way. Above the edge, a whole line
/// lies past it; below, the gap is at most one slice.
Geometry geometry_near(Draw& draw, const Signature& signature, const Domain& domain, Edge edge);

/// Two shapes that broadcast to `common`.
std::pair<Shape, Shape> broadcasting_pair(Draw& draw, const Shape& common, const Domain& domain);

}  // namespace ulpfuzz
