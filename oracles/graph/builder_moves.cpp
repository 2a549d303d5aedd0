// The Builder's nodes that only move elements.
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {
namespace {

std::vector<Stride> unit_strides(int rank) {
  std::vector<Stride> strides(rank);
  for (int axis = 0; axis < rank; ++axis) {
    strides[axis] = {axis, axis};
  }
  return strides;
}

/// Throws UsageError unless every extent is a number.
Shape numbers_of(const std::vector<Extent>& extents) {
  Shape shape;
  for (const Extent& extent : extents) {
    const std::optional<std::int64_t> number = extent.number();
    if (!number) {
      throw UsageError("this step takes only fixed lengths; use split_last and merge_last");
    }
    shape.push_back(*number);
  }
  return shape;
}

}  // namespace

std::vector<int> axes_up_to(int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int Builder::append_view(Node view) {
  Node sorted = (*this)[view.operands[0]];
  if ((sorted.kind != Kind::sort && sorted.kind != Kind::argsort) || sorted.order == Order::any ||
      sorted.rank() != view.rank()) {
    return append(std::move(view));
  }
  sorted.extents[sorted.index] = view.extents[sorted.index];
  const auto is_plain = [](const Stride& one) { return one.axis == one.source && one.step == 1; };
  const auto moves = [&](int axis) {
    return view.extents[axis].is_one() ||
           std::ranges::count(view.strides, axis, &Stride::axis) == 1;
  };
  const bool is_a_start = sorted.extents == view.extents &&
                          view.starts == std::vector<Extent>(view.rank()) &&
                          std::ranges::all_of(view.strides, is_plain) &&
                          std::ranges::all_of(axes_up_to(view.rank()), moves);
  return append(std::move(is_a_start ? sorted : view));
}

int Builder::arrange(int x, const std::vector<int>& sources) {
  const Node& operand = (*this)[x];
  if (sources == axes_up_to(operand.rank())) {
    return x;
  }
  Node node{.kind = Kind::view,
            .operands = {x},
            .starts = std::vector<Extent>(operand.rank()),
            .only_arranges = true};
  for (const int source : sources) {
    if (source >= 0) {
      node.strides.push_back({node.rank(), source});
    }
    node.extents.push_back(source < 0 ? Extent::constant(1) : operand.extents[source]);
  }
  return append(std::move(node));
}

int Builder::with_new_axis(int x, int axis) {
  std::vector<int> sources = axes_up_to((*this)[x].rank());
  sources.insert(sources.begin() + axis, -1);
  return arrange(x, sources);
}

int Builder::without_axis(int x, int axis) {
  std::vector<int> sources = axes_up_to((*this)[x].rank());
  sources.erase(sources.begin() + axis);
  return arrange(x, sources);
}

int Builder::slice(int x, int axis, const Extent& start, const Extent& count, std::int64_t step) {
  const Node& operand = (*this)[x];
  Node node{.kind = Kind::view,
            .operands = {x},
            .extents = operand.extents,
            .starts = std::vector<Extent>(operand.rank()),
            .strides = unit_strides(operand.rank())};
  node.extents[axis] = count;
  node.starts[axis] = start;
  node.strides[axis].step = step;
  return append_view(std::move(node));
}

int Builder::view(int x, std::vector<Extent> extents, std::vector<Extent> starts,
                  std::vector<Stride> strides) {
  const Shape whole = numbers_of((*this)[x].extents);
  const Shape shape = numbers_of(extents);
  Shape low = numbers_of(starts);
  Shape high = low;
  bool fits = low.size() == whole.size();
  for (const auto [axis, source, step] : strides) {
    fits = fits && axis >= 0 && axis < rank_of(shape) && source >= 0 && source < rank_of(whole);
    if (fits) {
      const std::int64_t reach = checked_product(std::abs(step), shape[axis] - 1);
      (step < 0 ? low : high)[source] += step < 0 ? -reach : reach;
    }
  }
  for (int source = 0; fits && source < rank_of(whole); ++source) {
    fits = low[source] >= 0 && high[source] < whole[source];
  }
  if (!fits) {
    throw UsageError("this view does not lie within the shape " + to_string(whole));
  }
  const auto keeps_its_axis = [&](const Stride& one) {
    return one.step == 1 && shape[one.axis] == whole[one.source];
  };
  const bool only_arranges =
      std::ranges::all_of(strides, keeps_its_axis) && element_count(shape) == element_count(whole);
  return append_view({.kind = Kind::view,
                      .operands = {x},
                      .extents = std::move(extents),
                      .starts = std::move(starts),
                      .strides = std::move(strides),
                      .only_arranges = only_arranges});
}

int Builder::reshape(int x, std::vector<Extent> extents) {
  const Shape before = numbers_of((*this)[x].extents);
  if (element_count(before) != element_count(numbers_of(extents))) {
    throw UsageError(
        fmt::format("the shape {} cannot become {}", to_string(before), graph_.spell(extents)));
  }
  return append({.kind = Kind::reshape, .operands = {x}, .extents = std::move(extents)});
}

int Builder::join(const std::vector<int>& parts, int axis) {
  const std::vector<Extent>& first = (*this)[parts.front()].extents;
  std::vector<Extent> extents = first;
  extents[axis] = {};
  for (const int part : parts) {
    std::vector<Extent> own = (*this)[part].extents;
    if (own.size() == first.size()) {
      extents[axis] = extents[axis].plus(std::exchange(own[axis], first[axis]));
    }
    if (own != first) {
      throw UsageError(fmt::format("{} and {} differ in more than the axis that joins them",
                                   graph_.spell(first), graph_.spell((*this)[part].extents)));
    }
  }
  return append({.kind = Kind::join, .operands = parts, .extents = extents, .index = axis});
}

int Builder::split(int x, std::int64_t size) {
  std::vector<Extent> extents = (*this)[x].extents;
  const std::optional<Extent> groups = extents.back().over(size);
  if (!groups || groups->times(size) != extents.back()) {
    throw UsageError(
        fmt::format("{} is not always a multiple of {}; declare that axis as {}*groups",
                    graph_.spell(extents.back()), size, size));
  }
  extents.back() = *groups;
  extents.push_back(Extent::constant(size));
  return append({.kind = Kind::reshape, .operands = {x}, .extents = extents});
}

int Builder::merge(int x) {
  std::vector<Extent> extents = (*this)[x].extents;
  const std::optional<std::int64_t> size = extents.back().number();
  if (!size || *size < 1) {
    throw UsageError(fmt::format("only a last axis of a fixed length can be merged, not one of {}",
                                 graph_.spell(extents.back())));
  }
  extents.pop_back();
  extents.back() = extents.back().times(*size);
  return append({.kind = Kind::reshape, .operands = {x}, .extents = extents});
}

}  // namespace ulpfuzz::traced
