#include "oracles/graph/run/schedule.hpp"

#include <algorithm>

namespace ulpfuzz::traced {
namespace {

bool has_symbols(const Graph& graph) {
  return !graph.dimensions.empty() ||
         graph.nodes[graph.inputs.front().node].extents.front().is_ellipsis();
}

Binding binding_of(const Graph& graph, const Case& test) {
  Binding binding = {1};
  for (std::size_t i = 0; i < graph.inputs.size() && has_symbols(graph); ++i) {
    const std::vector<Extent>& extents = graph.nodes[graph.inputs[i].node].extents;
    Shape shape = test.inputs[i].shape;
    const bool has_trailing = !extents.empty() && extents.back() == Extent::of(trailing_symbol);
    if (has_trailing && i > 0) {
      continue;
    }
    if (has_trailing) {
      const Shape trailing(shape.begin() + test.axes.front() + 1, shape.end());
      shape.resize(test.axes.front() + 1);
      shape.push_back(element_count(trailing));
    }
    for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
      const int symbol = extent->symbol().value_or(unit_symbol);
      if (symbol == leading_symbol) {
        binding[symbol] = element_count(shape);
      } else if (symbol == unit_symbol) {
        shape.pop_back();
      } else {
        binding[symbol] = shape.back() / extent->multiples[symbol];
        shape.pop_back();
      }
    }
  }
  return binding;
}

/// Axes of a reshape and of its operand that hold the same elements.
struct AxisGroup {
  int first = 0;
  int end = 0;
  int first_source = 0;
  int end_source = 0;
};

template <class Visit>
void for_each_group(const Coordinates& extents, const Coordinates& sources, Visit visit) {
  for (AxisGroup group; group.end < most_axes && group.end_source < most_axes;) {
    group = {group.end, group.end + 1, group.end_source, group.end_source + 1};
    std::int64_t own = extents[group.first];
    std::int64_t other = sources[group.first_source];
    while (own != other) {
      if (own < other) {
        own *= extents.at(group.end++);
      } else {
        other *= sources.at(group.end_source++);
      }
    }
    visit(group);
  }
}

/// The row-major index of a position among some axes.
std::int64_t index_among(const Coordinates& position, const Coordinates& extents, int first,
                         int end) {
  std::int64_t index = 0;
  for (int axis = first; axis < end; ++axis) {
    index = index * extents[axis] + position[axis];
  }
  return index;
}

}  // namespace

Schedule::Schedule(std::shared_ptr<const Graph> graph, const Case& test, bool has_outputs)
    : graph_(std::move(graph)), steps_(graph_->nodes.size()), follows_(has_outputs) {
  // A target may store an output in another dtype, and that does not show how it was rounded.
  for (std::size_t i = 0; i < graph_->outputs.size() && follows_; ++i) {
    const Declared& output = graph_->outputs[i];
    follows_ = !output.is_followed || !output.is_rounded ||
               test.outputs[i].dtype == default_dtype({.dtype_of = output.dtype_of}, test);
  }
  const Binding binding = binding_of(*graph_, test);
  for (int number = 0; number < std::ssize(steps_); ++number) {
    const Node& own = node(number);
    Step& step = steps_[number];
    const auto bound = [&](const Extent& extent) { return extent.in(binding); };
    std::ranges::transform(own.extents, step.extents.begin(), bound);
    std::ranges::transform(own.starts, step.starts.begin(), bound);
    step.number = own.kind == Kind::size && own.size ? static_cast<double>(bound(*own.size))
                  : own.kind == Kind::attribute      ? test.attributes[own.index].real
                                                     : own.number;
    if (own.kind >= Kind::wrap && own.kind <= Kind::narrow) {
      const Coding coding = coding_named(own.dtype_of);
      step.dtype = default_dtype({.dtype_of = own.dtype_of}, test);
      step.format = coding == Coding::none ? format_of(step.dtype) : format_of(coding);
    }
    if (own.kind == Kind::gather) {
      const Node& source = node(graph_->behind_reshapes(own.operands[1]));
      const bool is_read =
          source.kind == Kind::input && test.inputs[source.index].dtype != Dtype::f64;
      step.input = is_read ? source.index : -1;
    }
    if (own.kind == Kind::scatter) {
      step.most_terms = static_cast<double>(terms_of(number, Region()).count[own.index]);
    }
    if (is_fold(own.kind) && is_sum(own.fold)) {
      step.most_terms = Region().along(own.axes, terms_of(number, whole(number))).weight();
    }
    for (const int operand : own.operands) {
      step.most_terms = std::max(step.most_terms, steps_[operand].most_terms);
    }
  }
}

Region Schedule::terms_of(int fold, const Region& region) const {
  const Node& own = node(fold);
  if (own.kind == Kind::scan) {
    return region.along(own.index, 0, region.first[own.index] + region.count[own.index]);
  }
  if (is_lookup(own.kind)) {
    const std::int64_t first = steps_[own.operands.front()].extents[own.index];
    const std::int64_t last = steps_[own.operands.back()].extents[own.index];
    return region.along(own.index, 0, own.kind == Kind::gather ? last : std::max(first, last));
  }
  Region all = whole(own.operands.front());
  const Coordinates& other = steps_[own.operands.back()].extents;
  for (int axis = 0; axis < own.rank(); ++axis) {
    all.count[axis] = all.count[axis] == 1 ? other[axis] : all.count[axis];
  }
  return region.along(own.axes, all);
}

std::vector<Part> Schedule::broadcast_to(int node, const Region& region) const {
  std::vector<Part> parts;
  parts.reserve(this->node(node).operands.size());
  for (const int operand : this->node(node).operands) {
    Region& part = parts.emplace_back(Part{operand, region}).region;
    for (int axis = 0; axis < most_axes; ++axis) {
      if (steps_[operand].extents[axis] == 1) {
        part.first[axis] = 0;
        part.count[axis] = 1;
      }
    }
  }
  return parts;
}

std::vector<Part> Schedule::needs(int node, const Region& region) const {
  const Node& own = this->node(node);
  if (is_lookup(own.kind)) {
    std::vector<Part> parts = broadcast_to(node, terms_of(node, region));
    if (own.kind == Kind::gather) {
      parts.front() = broadcast_to(node, region).front();
      parts.resize(steps_[node].input < 0 ? 2 : 1);
    } else if (own.kind == Kind::argsort && parts.size() > 1) {
      parts[1].region = region.along(own.index, 0, steps_[node].extents[own.index]);
    }
    return parts;
  }
  if (!is_move(own.kind)) {
    return broadcast_to(node, is_fold(own.kind) ? terms_of(node, region) : region);
  }
  if (own.kind == Kind::join) {
    return joined(node, region);
  }
  return {
      {own.operands[0], own.kind == Kind::view ? viewed(node, region) : reshaped(node, region)}};
}

Region Schedule::viewed(int node, const Region& region) const {
  Region part{steps_[node].starts};
  for (const auto [axis, source, step] : this->node(node).strides) {
    const std::int64_t reach = step * (region.count[axis] - 1);
    part.first[source] += step * region.first[axis] + std::min(reach, 0L);
    part.count[source] += std::abs(reach);
  }
  return part;
}

// Within each group of axes, the part is the least box that has all indices from the region's first
// to its last. Such a box is consecutive.
Region Schedule::reshaped(int node, const Region& region) const {
  const Coordinates& extents = steps_[node].extents;
  const Coordinates& sources = steps_[this->node(node).operands[0]].extents;
  Coordinates last = region.first;
  for (int axis = 0; axis < most_axes; ++axis) {
    last[axis] += region.count[axis] - 1;
  }
  Region part;
  for_each_group(extents, sources, [&](const AxisGroup& group) {
    const std::int64_t low = index_among(region.first, extents, group.first, group.end);
    const std::int64_t high = index_among(last, extents, group.first, group.end);
    bool is_whole = false;
    for (int axis = group.first_source; axis < group.end_source; ++axis) {
      const std::int64_t inner = volume(sources, axis + 1, group.end_source);
      part.first[axis] = is_whole ? 0 : low / inner % sources[axis];
      part.count[axis] = is_whole ? sources[axis] : high / inner - low / inner + 1;
      is_whole = is_whole || part.count[axis] > 1;
    }
  });
  return part;
}

std::vector<Part> Schedule::joined(int node, const Region& region) const {
  const int axis = this->node(node).index;
  std::vector<Part> parts;
  std::int64_t start = 0;
  for (const int operand : this->node(node).operands) {
    const std::int64_t length = steps_[operand].extents[axis];
    const std::int64_t first = std::max(region.first[axis] - start, 0L);
    const std::int64_t end = std::min(region.first[axis] + region.count[axis] - start, length);
    if (first < end) {
      parts.push_back({operand, region.along(axis, first, end - first)});
    }
    start += length;
  }
  return parts;
}

Placement Schedule::placement(int node, const Region& region, const Region& needed) const {
  const Node& own = this->node(node);
  const Coordinates& extents = steps_[node].extents;
  Placement placement{.count = region.count};
  if (own.kind == Kind::view) {
    const Placement start = Placement::of({steps_[node].starts}, needed);
    placement.offset = start.offset;
    for (const auto [axis, source, step] : own.strides) {
      placement.offset += step * region.first[axis] * start.strides[source];
      placement.strides[axis] += step * start.strides[source];
    }
    return placement;
  }
  const Coordinates& sources = steps_[own.operands[0]].extents;
  for_each_group(extents, sources, [&](const AxisGroup& group) {
    const std::int64_t stride = volume(needed.count, group.end_source);
    placement.offset +=
        stride * (index_among(region.first, extents, group.first, group.end) -
                  index_among(needed.first, sources, group.first_source, group.end_source));
    for (int axis = group.first; axis < group.end; ++axis) {
      placement.strides[axis] = stride * volume(extents, axis + 1, group.end);
    }
  });
  return placement;
}

}  // namespace ulpfuzz::traced
