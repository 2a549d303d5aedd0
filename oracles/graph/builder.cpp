#include "oracles/graph/builder.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"

namespace ulpfuzz::traced {
namespace {

/// Evaluating a graph takes time in proportion to its nodes. This many take seconds.
constexpr std::size_t most_nodes = 60'000;

bool rounds_itself(const Node& node) {
  if (node.kind == Kind::function) {
    return !is_exact(node.function);
  }
  return node.kind == Kind::add || node.kind == Kind::product || node.kind == Kind::power ||
         node.kind == Kind::narrow;
}

/// The type of a node whose operands are all of type `whole`, which is not real.
Type type_from(const Node& node, Type whole) {
  if (node.kind == Kind::maximum || node.kind == Kind::where || is_move(node.kind) ||
      node.kind == Kind::gather || node.kind == Kind::sort ||
      (is_fold(node.kind) && node.fold == Fold::maximum)) {
    return whole;
  }
  const bool stays_whole =
      node.kind == Kind::add || node.kind == Kind::product ||
      ((is_fold(node.kind) || node.kind == Kind::scatter) && node.fold == Fold::sum) ||
      (node.kind == Kind::function && is_exact(node.function));
  return stays_whole ? Type::integer : Type::real;
}

/// Whether a node holds whole numbers if its operands do.
bool keeps_whole(const Node& node) {
  return type_from(node, Type::integer) == Type::integer || node.kind == Kind::narrow ||
         node.kind == Kind::round;
}

}  // namespace

bool Graph::keeps_order(const Node& node) const {
  int last_axis = -1;
  for (int source = 0; node.only_arranges && source < nodes[node.operands[0]].rank(); ++source) {
    const auto stride = std::ranges::find(node.strides, source, &Stride::source);
    if (stride != node.strides.end() && !node.extents[stride->axis].is_one() &&
        std::exchange(last_axis, stride->axis) > stride->axis) {
      return false;
    }
  }
  return node.only_arranges || node.kind == Kind::reshape;
}

int Graph::behind_reshapes(int node) const {
  while (keeps_order(nodes[node])) {
    node = nodes[node].operands[0];
  }
  return node;
}

std::string Graph::spell(const Extent& extent) const {
  if (extent.is_ellipsis()) {
    return "...";
  }
  std::string text;
  const auto add = [&](std::int64_t multiple, const std::string& term) {
    if (multiple != 0) {
      text += (multiple < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ")) + term;
    }
  };
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    const std::int64_t multiple = extent.multiples.at(first_named_symbol + i);
    const std::int64_t size = std::abs(multiple);
    add(multiple, (size == 1 ? "" : fmt::format("{}*", size)) + dimensions[i]);
  }
  add(extent.multiples[unit_symbol], std::to_string(std::abs(extent.multiples[unit_symbol])));
  return text.empty() ? "0" : text;
}

std::string Graph::spell(const std::vector<Extent>& extents) const {
  std::vector<std::string> words(extents.size());
  std::ranges::transform(extents, words.begin(), [&](const Extent& one) { return spell(one); });
  return fmt::format("[{}]", fmt::join(words, ", "));
}

std::vector<Extent> Graph::terms_of(const Node& fold) const {
  std::vector<Extent> extents = nodes[fold.operands.front()].extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis].is_one()) {
      extents[axis] = nodes[fold.operands.back()].extents[axis];
    }
  }
  return extents;
}

int Builder::append(Node node) {
  if (graph_.nodes.size() == most_nodes) {
    throw UsageError(fmt::format("the op has more than {} steps; shorten it", most_nodes));
  }
  if (node.rank() > most_axes) {
    throw UsageError(fmt::format("this has {} axes; the most is {}", node.rank(), most_axes));
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const Extent& extent = node.extents[axis];
    const bool in_place = (extent == Extent::of(leading_symbol) && axis == 0) ||
                          (extent == Extent::of(trailing_symbol) && axis == node.rank() - 1);
    if (extent.is_ellipsis() && !in_place) {
      throw UsageError(fmt::format(
          "this would have the shape {}, with the axes of ... out of their place; reduce with "
          "keepdims, or name those axes",
          graph_.spell(node.extents)));
    }
  }
  // The condition of a `where` says nothing of its type, and nor do the indices of a gather.
  const bool selects = node.kind == Kind::where || node.kind == Kind::gather;
  const auto values = std::span(node.operands).subspan(selects ? 1 : 0);
  Type least = Type::boolean;
  for (const int operand : values) {
    least = std::min(least, (*this)[operand].type);
  }
  if (!values.empty() && node.type == Type::real && least != Type::real) {
    node.type = type_from(node, least);
  }
  node.is_whole =
      node.type != Type::real || (node.kind == Kind::function && gives_whole(node.function)) ||
      (!values.empty() && keeps_whole(node) &&
       std::ranges::all_of(values, [&](int operand) { return (*this)[operand].is_whole; }));
  node.rounds = (node.type == Type::real && rounds_itself(node)) ||
                std::ranges::any_of(values, [&](int operand) { return (*this)[operand].rounds; });
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

int Builder::constant(double value) {
  const bool is_whole = value == std::floor(value) && std::abs(value) <= 0x1p24;
  return append(
      {.type = is_whole ? Type::integer : Type::real,
       .number = value,
       .size = is_whole ? std::optional(Extent::constant(std::llround(value))) : std::nullopt});
}

int Builder::size(const Extent& extent) {
  return append({.kind = Kind::size, .type = Type::integer, .size = extent});
}

int Builder::positions(const Extent& count) {
  if (!count.is_at_least(0)) {
    throw UsageError(fmt::format("the length {} can be negative", graph_.spell(count)));
  }
  return append({.kind = Kind::positions, .extents = {count}, .type = Type::integer});
}

void Builder::broadcast(Node& node) {
  std::vector<Extent>& common = node.extents;
  for (const int operand : node.operands) {
    const std::vector<Extent>& own = (*this)[operand].extents;
    const std::vector<Extent> before = common;
    common.insert(common.begin(), own.size() - std::min(own.size(), common.size()),
                  Extent::constant(1));
    for (std::ptrdiff_t back = 1; back <= std::ssize(own); ++back) {
      Extent& extent = common.end()[-back];
      extent = extent.is_one() ? own.end()[-back] : extent;
      if (extent != own.end()[-back] && !own.end()[-back].is_one()) {
        throw UsageError(fmt::format(
            "the shapes {} and {} do not broadcast; reduce with keepdims, or add an axis",
            graph_.spell(before), graph_.spell(own)));
      }
    }
  }
  for (int& operand : node.operands) {
    // A scalar broadcasts as it is, since axes past a node's rank have an extent of 1.
    if (const int rank = (*this)[operand].rank(); rank > 0 || node.kind == Kind::contract) {
      std::vector<int> sources = axes_up_to(rank);
      sources.insert(sources.begin(), common.size() - sources.size(), -1);
      operand = arrange(operand, sources);
    }
  }
}

int Builder::pointwise(Node node) {
  broadcast(node);
  if (node.kind >= Kind::less && node.kind <= Kind::equal) {
    node.type = Type::boolean;
  }
  return append(std::move(node));
}

int Builder::where(int condition, int a, int b) {
  if ((*this)[condition].type == Type::real) {
    const int zero = constant(0);
    return where(pointwise({.kind = Kind::equal, .operands = {condition, zero}}), b, a);
  }
  return pointwise({.kind = Kind::where, .operands = {condition, a, b}});
}

int Builder::function(Unary function, int x) {
  if (const auto known = (*this)[x].size; known && function == Unary::negative) {
    return size(known->times(-1));
  }
  if ((*this)[x].is_whole && gives_whole(function) && function != Unary::logb) {
    return x;
  }
  return pointwise({.kind = Kind::function, .operands = {x}, .function = function});
}

int Builder::add(int a, int b, int sign) {
  if (const auto first = (*this)[a].size, second = (*this)[b].size; first && second) {
    return size(first->plus(*second, sign));
  }
  return pointwise({.kind = Kind::add, .operands = {a, b}, .number = static_cast<double>(sign)});
}

// The factors of a product are one node, since a kernel may multiply any of them first.
int Builder::multiply(int a, int b) {
  for (const auto& [one, other] : {std::pair{a, b}, std::pair{b, a}}) {
    const auto known = (*this)[one].size;
    const auto factor = (*this)[other].size.value_or(Extent::of(leading_symbol)).number();
    if (known && factor) {
      return size(known->times(*factor));
    }
  }
  std::vector<int> factors = factors_of(a);
  std::ranges::copy(factors_of(b), std::back_inserter(factors));
  return pointwise({.kind = Kind::product,
                    .operands = factors.size() <= most_factors ? factors : std::vector{a, b}});
}

int Builder::divide(int a, int b) {
  for (const int factor : factors_of(b)) {
    a = multiply(a, function(Unary::reciprocal, factor));
  }
  return a;
}

std::vector<int> Builder::factors_of(int x) const {
  return (*this)[x].kind == Kind::product ? (*this)[x].operands : std::vector{x};
}

/// Whether it is a reduction's sum, perhaps moved, or scaled as a mean is.
bool Builder::is_reduced_sum(int x) const {
  const Node& node = (*this)[x];
  if (node.only_arranges || node.kind == Kind::product) {
    const auto is_scalar = [&](int factor) { return (*this)[factor].rank() == 0; };
    return std::all_of(node.operands.begin() + 1, node.operands.end(), is_scalar) &&
           is_reduced_sum(node.operands[0]);
  }
  return node.kind == Kind::reduce && is_sum(node.fold);
}

// A kernel may take a sum of sums as one long sum, so it becomes one node.
int Builder::sum_of_sums(Fold fold, int x, unsigned axes) {
  Node inner = (*this)[x];
  if (inner.kind == Kind::reduce) {
    return reduce(std::max(fold, inner.fold), inner.operands[0], axes | inner.axes);
  }
  if (inner.kind == Kind::product) {
    inner.operands[0] = sum_of_sums(fold, inner.operands[0], axes);
    return pointwise({.kind = Kind::product, .operands = inner.operands});
  }
  unsigned inner_axes = 0;
  std::vector<int> sources(inner.rank(), -1);
  for (const Stride& stride : inner.strides) {
    sources[stride.axis] = stride.source;
    inner_axes |= (axes >> stride.axis & 1U) << stride.source;
  }
  return arrange(sum_of_sums(fold, inner.operands[0], inner_axes), sources);
}

int Builder::reduce(Fold fold, int x, unsigned axes) {
  if (is_sum(fold) && is_reduced_sum(x)) {
    return sum_of_sums(fold, x, axes);
  }
  Node node{.kind = Kind::reduce,
            .operands = {x},
            .extents = (*this)[x].extents,
            .type = fold == Fold::argmax ? Type::integer : Type::real,
            .axes = axes,
            .fold = fold};
  for (int axis = 0; axis < node.rank(); ++axis) {
    node.extents[axis] = node.folds(axis) ? Extent::constant(1) : node.extents[axis];
  }
  return append(std::move(node));
}

int Builder::contract(int a, int b, unsigned axes) {
  Node node{.kind = Kind::contract, .operands = {a, b}, .axes = axes};
  broadcast(node);
  for (int axis = 0; axis < node.rank(); ++axis) {
    node.extents[axis] = node.folds(axis) ? Extent::constant(1) : node.extents[axis];
  }
  return append(std::move(node));
}

int Builder::scan(Fold fold, int x, int axis) {
  return append({.kind = Kind::scan,
                 .operands = {x},
                 .extents = (*this)[x].extents,
                 .index = axis,
                 .axes = 1U << axis,
                 .fold = fold});
}

}  // namespace ulpfuzz::traced
