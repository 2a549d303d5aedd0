#include "generators/cases/shapes.hpp"

#include <algorithm>

#include "core/case/dimensions.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t one = 1;

/// Whole tiles and a remainder that is empty, least, greatest or anything.
rc::Gen<std::int64_t> tiled_extent() {
  const auto tile = rc::gen::map(rc::gen::inRange(2, 12), [](int bits) { return one << bits; });
  return rc::gen::mapcat(tile, [](std::int64_t size) {
    const auto remainder = rc::gen::oneOf(rc::gen::element<std::int64_t>(0, 0, 1, size - 1),
                                          rc::gen::inRange<std::int64_t>(0, size));
    return rc::gen::map(rc::gen::tuple(rc::gen::inRange(1, 5), remainder), [size](auto parts) {
      return std::get<0>(parts) * size + std::get<1>(parts);
    });
  });
}

rc::Gen<std::int64_t> near_power_of_two(int least, int most) {
  return rc::gen::map(rc::gen::tuple(rc::gen::inRange(least, most + 1), rc::gen::inRange(-2, 3)),
                      [](auto parts) { return (one << std::get<0>(parts)) + std::get<1>(parts); });
}

/// Spreads a product of about `size` over some axes, in a random order.
void spread_size(Draw& draw, Shape& shape, Shape axes, std::int64_t size) {
  while (!axes.empty()) {
    const auto chosen = axes.begin() + draw.between(0, std::ssize(axes) - 1);
    const std::int64_t extent = axes.size() == 1 ? size : draw.log_between(1, size);
    shape[*chosen] = extent;
    size /= extent;
    axes.erase(chosen);
  }
}

Shape axes_besides(int rank, std::int64_t excluded) {
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != excluded) {
      axes.push_back(axis);
    }
  }
  return axes;
}

std::int64_t rounded_up(std::int64_t extent, std::int64_t multiple) {
  return divide_up(extent, multiple) * multiple;
}

}  // namespace

int draw_rank(Draw& draw, int wanted, const Signature& signature, const Domain& domain) {
  const bool needs_axis = signature.axis != AxisRule::none || domain.multiple_of > 1 ||
                          signature.outputs.front().shape == ShapeRule::permuted;
  const int least =
      std::max({domain.min_rank, needs_axis ? 1 : 0, named_rank(leading_rule(signature))});
  const int most = std::max(least, std::min(domain.max_rank, 6));
  return wanted >= least && wanted <= most ? wanted : static_cast<int>(draw.between(least, most));
}

Shape draw_axes(Draw& draw, int rank, const Signature& signature, const Domain& domain) {
  if (signature.axis == AxisRule::none) {
    return {};
  }
  if (signature.axis == AxisRule::last || domain.last_axis_only) {
    return {rank - 1};
  }
  const std::int64_t first = draw.percent(25) ? rank - 1 : draw.between(0, rank - 1);
  const bool several = signature.axis == AxisRule::several && domain.several_axes;
  const bool more = several && draw.percent(35);
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis == first || (more && draw.percent(50))) {
      axes.push_back(axis);
    }
  }
  return axes;
}

std::int64_t draw_slice(Draw& draw, std::int64_t usual_width) {
  return draw.weighted<std::int64_t>({{25, draw.between(1, 3)},
                                      {35, usual_width},
                                      {30, draw.log_between(4, 4096)},
                                      {10, draw.log_between(4096, 70000)}});
}

Feature draw_feature(Draw& draw, const Domain& domain) {
  enum class Kind { tiny, balanced, dense, tiled, power, grid, blocks, lengthy, past_f32, empty };
  const auto kind = draw.weighted<Kind>({{130, Kind::tiny},
                                         {220, Kind::balanced},
                                         {300, Kind::dense},
                                         {220, Kind::tiled},
                                         {50, Kind::power},
                                         {30, Kind::grid},
                                         {2, Kind::blocks},
                                         {20, Kind::lengthy},
                                         {1, Kind::past_f32},
                                         {domain.empty ? 25 : 0, Kind::empty}});
  // Braced lists are evaluated in order, so two choices may stand in one.
  switch (kind) {
    case Kind::tiny:
      return {draw.between(1, 9), draw.log_between(1, 12)};
    case Kind::balanced:
      return {draw.log_between(1, 300), draw.log_between(2, 300)};
    case Kind::dense:
      return {draw.between(1, 4096), draw.log_between(2, 8)};
    case Kind::tiled:
      return {draw.from(tiled_extent()), draw.log_between(1, 40)};
    case Kind::power:
      return {draw.from(near_power_of_two(12, 17)), draw.between(1, 3)};
    case Kind::grid:  // A grid's y and z hold at most 65,535 blocks,
      return {draw.between(65535, 65537), draw.log_between(1, 4), true};
    case Kind::blocks:  // and a block often takes several rows.
      return {(one << draw.between(17, 21)) + draw.between(0, 1), draw.between(1, 2), true};
    case Kind::lengthy:
      return {draw.log_between(4097, one << 20), draw.log_between(1, 3)};
    case Kind::past_f32:  // Past 2^24, adding 1 no longer changes an f32: a sum, or an index.
      return {(one << 24) + draw.log_between(one << 19, one << 22), draw.between(1, 2)};
    case Kind::empty:
      break;
  }
  return {0, draw.log_between(1, 40), true};
}

Geometry ordinary_geometry(Draw& draw, const Signature& signature, const Domain& domain) {
  const int usual =
      draw.weighted<int>({{2, 0}, {14, 1}, {36, 2}, {22, 3}, {14, 4}, {6, 5}, {6, 6}});
  const int rank = draw_rank(draw, usual, signature, domain);
  Geometry geometry{Shape(rank, 1), draw_axes(draw, rank, signature, domain)};
  if (rank == 0) {
    return geometry;
  }
  const Feature feature = draw_feature(draw, domain);
  std::int64_t featured = geometry.axes.empty() ? rank - 1 : draw.one_of(geometry.axes);
  if (feature.on_any_axis || draw.percent(20)) {
    featured = draw.between(0, rank - 1);
  }
  Shape& shape = geometry.shape;
  spread_size(draw, shape, axes_besides(rank, featured), feature.repeats);
  const bool needed = signature.needs_terms && std::ranges::count(geometry.axes, featured) > 0;
  shape[featured] = std::max<std::int64_t>(feature.extent, needed ? 1 : 0);
  shape.back() = rounded_up(shape.back(), domain.multiple_of);

  for (int axis = 0; axis < rank && domain.max_elements > 0; ++axis) {
    const std::int64_t grain = axis == rank - 1 ? domain.multiple_of : 1;
    while (element_count(shape) > domain.max_elements && shape[axis] > grain) {
      shape[axis] = std::max(shape[axis] / 2 / grain, one) * grain;
    }
  }
  return geometry;
}

Geometry geometry_near(Draw& draw, const Signature& signature, const Domain& domain, Edge edge) {
  const int usual = draw.weighted<int>({{15, 1}, {45, 2}, {25, 3}, {15, 4}});
  const int rank =
      std::max(draw_rank(draw, edge.odd ? std::max(usual, 2) : usual, signature, domain), 1);
  Geometry geometry{Shape(rank, 1), draw_axes(draw, rank, signature, domain)};
  Shape& shape = geometry.shape;
  // Kernels over the last axis have their fast paths at the widths that models have.
  const bool as_in_models = signature.axis == AxisRule::last && rank > 1 && !edge.odd &&
                            edge.elements > one << 28 && draw.percent(60);
  const std::int64_t longest = as_in_models || draw.percent(40) ? 0 : draw.between(0, rank - 1);
  const std::int64_t grain = longest == rank - 1 ? domain.multiple_of : 1;

  const std::int64_t usual_width = one << draw.between(5, 12);
  const std::int64_t slice = draw_slice(draw, usual_width);
  if (as_in_models) {
    shape.back() = usual_width;
  } else if (edge.side == Edge::Side::at) {
    shape[draw.between(0, rank - 1)] = usual_width;
  } else {
    const std::int64_t room = std::max(edge.elements / domain.multiple_of / 2, one);
    spread_size(draw, shape, axes_besides(rank, longest), std::min(slice, room));
  }
  if (edge.odd) {
    std::ranges::transform(shape, shape.begin(),
                           [](std::int64_t extent) { return (extent + 3) | 1; });
  }
  shape[longest] = 1;
  shape.back() = rounded_up(shape.back(), domain.multiple_of);

  const std::int64_t unit = element_count(shape);
  if (edge.side == Edge::Side::above) {
    shape[longest] = (edge.elements / unit + 1 + draw.log_between(1, 1000)) * grain;
  } else {
    const std::int64_t gap = edge.side == Edge::Side::at ? 0 : draw.log_between(1, 1000);
    shape[longest] = std::max((edge.elements - gap) / unit, one) * grain;
  }
  return geometry;
}

std::pair<Shape, Shape> broadcasting_pair(Draw& draw, const Shape& common, const Domain& domain) {
  std::pair<Shape, Shape> pair{common, common};
  const bool both = draw.percent(40);
  const bool first_is_smaller = draw.percent(30);
  const int free_axes = rank_of(common) - (domain.multiple_of > 1 ? 1 : 0);
  for (int axis = 0; axis < free_axes; ++axis) {
    if (draw.percent(55)) {
      ((both ? draw.percent(50) : first_is_smaller) ? pair.first : pair.second)[axis] = 1;
    }
  }
  Shape& smaller = first_is_smaller ? pair.first : pair.second;
  while (rank_of(smaller) > domain.min_rank && smaller.front() == 1 && draw.percent(60)) {
    smaller.erase(smaller.begin());
  }
  return pair;
}

}  // namespace ulpfuzz
