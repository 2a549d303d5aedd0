#include "oracles/traced/run/schedule.hpp"

#include <algorithm>

namespace ulpfuzz::traced {
namespace {

/// A bit in `line_axes` for any step that has a fold behind it.
constexpr unsigned has_fold = 1U << max_rank;

Binding binding_of(const Graph& graph, const Case& test) {
  Binding binding = {1};
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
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
      } else {
        binding[symbol] = shape.back() / extent->multiples[symbol];
        shape.pop_back();
      }
    }
  }
  return binding;
}

/// In floating point, since a product over many dimensions may pass any integer.
double size_of(const Coordinates& counts) {
  double size = 1;
  for (const std::int64_t count : counts) {
    size *= static_cast<double>(count);
  }
  return size;
}

}  // namespace

Schedule::Schedule(const Graph& traced, const Case& test, int output)
    : graph(traced),
      result(traced.outputs[output].node),
      dtype(test.outputs[output].dtype),
      steps_(result + 1) {
  steps_[result].is_needed = true;
  for (int number = result; number >= 0; --number) {
    for (const int operand : graph.nodes[number].operands) {
      steps_[operand].is_needed = steps_[operand].is_needed || steps_[number].is_needed;
    }
  }
  const Binding binding = binding_of(graph, test);
  for (int number = 0; number <= result; ++number) {
    const Node& node = graph.nodes[number];
    Step& step = steps_[number];
    for (int axis = 0; axis < node.rank(); ++axis) {
      step.extents[axis] = node.extents[axis].in(binding);
    }
    step.start = node.start.in(binding);
    step.number = node.kind == Kind::size && node.size ? static_cast<double>(node.size->in(binding))
                  : node.kind == Kind::attribute       ? test.attributes[node.index].real
                                                       : node.number;
    if (node.kind == Kind::round) {
      step.dtype = default_dtype({.dtype_of = node.dtype_of}, test);
    }
    for (const int operand : node.operands) {
      const bool sums = is_fold(node.kind) && node.fold != Fold::maximum;
      const double before = steps_[operand].most_terms;
      const double own = sums ? static_cast<double>(steps_[operand].extents[node.index]) : 1;
      step.most_terms =
          std::max({step.most_terms, before, own * (node.continues_sum ? before : 1)});
    }
    mark_lines(number);
  }
  int last = result;
  while (graph.nodes[last].kind >= Kind::arrange && graph.nodes[last].kind != Kind::join) {
    last = graph.nodes[last].operands[0];
  }
  if (steps_[last].dtype == dtype) {
    steps_[last].dtype.reset();
  }
}

void Schedule::mark_lines(int number) {
  const Node& node = graph.nodes[number];
  Step& step = steps_[number];
  for (const int operand : node.operands) {
    const Step& source = steps_[operand];
    step.line_axes |= source.line_axes & has_fold;
    for (int axis = 0; axis < node.rank(); ++axis) {
      const int from = node.kind == Kind::arrange ? node.sources[axis] : axis;
      const bool is_spread =
          is_pointwise(node.kind) && source.extents[axis] == 1 && source.line_axes != 0;
      if (is_spread || (from >= 0 && (source.line_axes >> from & 1U) != 0)) {
        step.line_axes |= 1U << axis;
      }
    }
  }
  if (is_fold(node.kind)) {
    step.line_axes |= has_fold | 1U << node.index;
  }
}

int Schedule::line_axis(int node) const {
  const Step& step = steps_[node];
  int longest = -1;
  for (int axis = 0; axis < max_rank; ++axis) {
    if ((step.line_axes >> axis & 1U) != 0 &&
        step.extents[axis] > (longest < 0 ? 1 : step.extents[longest])) {
      longest = axis;
    }
  }
  return longest;
}

Region Schedule::needs(int node, int operand, const Region& region) const {
  const Node& own = graph.nodes[node];
  const Coordinates& extents = steps_[own.operands[operand]].extents;
  const int axis = own.kind >= Kind::split ? own.rank() - 1 : own.index;
  const std::int64_t first = region.first[axis];
  const std::int64_t last = first + region.count[axis] - 1;
  Region needed = region;
  switch (own.kind) {
    case Kind::reduce:
      return region.along(axis, 0, extents[axis]);
    case Kind::scan:
      return region.along(axis, 0, last + 1);
    case Kind::arrange:
      needed = {};
      for (int to = 0; to < own.rank(); ++to) {
        if (own.sources[to] >= 0) {
          needed = needed.along(own.sources[to], region.first[to], region.count[to]);
        }
      }
      return needed;
    case Kind::slice:
      return region.along(axis, steps_[node].start + std::min(first * own.step, last * own.step),
                          (last - first) * std::abs(own.step) + 1);
    case Kind::join: {
      const std::int64_t shift = operand == 0 ? 0 : steps_[own.operands[0]].extents[axis];
      const std::int64_t from = std::clamp<std::int64_t>(first - shift, 0, extents[axis]);
      return region.along(axis, from, std::clamp(last + 1 - shift, from, extents[axis]) - from);
    }
    case Kind::split: {
      const std::int64_t size = steps_[node].extents[axis];
      return region.along(axis, 0, 1)
          .along(axis - 1, region.first[axis - 1] * size + first,
                 (region.count[axis - 1] - 1) * size + region.count[axis]);
    }
    case Kind::merge: {
      const std::int64_t size = extents[axis + 1];
      return region.along(axis, first / size, last / size - first / size + 1)
          .along(axis + 1, 0, size);
    }
    default:
      for (int own_axis = 0; own_axis < own.rank(); ++own_axis) {
        needed = extents[own_axis] == 1 ? needed.along(own_axis, 0, 1) : needed;
      }
      return needed;
  }
}

double Schedule::terms_behind(int node) const {
  std::vector<std::optional<Coordinates>> counts(node + 1);
  counts[node] = all_ones;
  double most = 1;
  for (int number = node; number >= 0; --number) {
    const std::optional<Coordinates> count = counts[number];
    const Node& own = graph.nodes[number];
    most = std::max(most, size_of(count.value_or(all_ones)));
    for (int i = 0; count && i < std::ssize(own.operands); ++i) {
      const Coordinates& extents = steps_[own.operands[i]].extents;
      Coordinates needed = own.kind == Kind::join ? *count : needs(number, i, {{}, *count}).count;
      if (own.kind == Kind::scan) {
        needed[own.index] = extents[own.index];
      }
      const Coordinates before = counts[own.operands[i]].value_or(all_ones);
      for (int axis = 0; axis < max_rank; ++axis) {
        needed[axis] = std::max(before[axis], std::min(needed[axis], extents[axis]));
      }
      counts[own.operands[i]] = needed;
    }
  }
  return most;
}

double Schedule::cost() const {
  double operands = size_of(steps_[result].extents);
  double folds = 0;
  for (int number = 0; number <= result; ++number) {
    const Kind kind = graph.nodes[number].kind;
    operands += kind == Kind::input ? size_of(steps_[number].extents) : 0;
    folds += is_fold(kind) && steps_[number].is_needed ? 1 : 0;
  }
  return effort(result) * (effort(result) > 2 * operands ? std::max(folds, 1.0) : 1);
}

double Schedule::effort(int node) const {
  std::vector<double> most(node + 1);
  for (int number = 0; number <= node; ++number) {
    most[number] = size_of(steps_[number].extents);
    for (const int operand : graph.nodes[number].operands) {
      most[number] = std::max(most[number], most[operand]);
    }
  }
  return most[node];
}

}  // namespace ulpfuzz::traced
