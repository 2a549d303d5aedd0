#include "oracles/traced/builder.hpp"

#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"

namespace ulpfuzz::traced {
namespace {

constexpr std::size_t most_nodes = 1000;

/// What a sound kernel may lose in a step, in units of roundoff: fast division and the usual maths
/// libraries are up to 1 and 2 ULP off.
int roundings_in(const Node& node) {
  if (node.kind == Kind::function && node.function > Unary::abs) {
    return node.function <= Unary::rsqrt ? 2 : 4;
  }
  if (node.kind == Kind::add || node.kind == Kind::product) {
    return static_cast<int>(node.operands.size()) - 1;
  }
  return node.kind == Kind::power ? 4 : 0;
}

bool keeps_whole(const Node& node) {
  if (node.kind == Kind::function) {
    return node.function <= Unary::abs;
  }
  return node.kind == Kind::add || node.kind == Kind::product || node.kind == Kind::maximum ||
         node.kind >= Kind::arrange;
}

std::vector<int> axes_up_to(int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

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

int Builder::append(Node node) {
  if (graph_.nodes.size() == most_nodes) {
    throw UsageError(fmt::format("the formula has more than {} steps; shorten it", most_nodes));
  }
  if (node.rank() > max_rank) {
    throw UsageError(fmt::format("this has {} axes; the most is {}", node.rank(), max_rank));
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
  bool all_whole = keeps_whole(node);
  for (const int operand : node.operands) {
    all_whole = all_whole && (*this)[operand].is_whole;
    node.roundings = std::max(node.roundings, (*this)[operand].roundings);
    node.follows_rounding = node.follows_rounding || (*this)[operand].follows_rounding ||
                            (*this)[operand].kind == Kind::round;
  }
  node.is_whole = node.is_whole || all_whole;
  node.roundings += node.is_whole ? 0 : roundings_in(node);
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

int Builder::constant(double value) {
  const bool is_whole = value == std::floor(value) && std::abs(value) <= 0x1p24;
  return append(
      {.number = value,
       .size = is_whole ? std::optional(Extent::constant(std::llround(value))) : std::nullopt,
       .is_whole = is_whole});
}

int Builder::size(const Extent& extent) {
  return append({.kind = Kind::size, .size = extent, .is_whole = true});
}

int Builder::positions(const Extent& count) {
  if (!count.is_at_least(0)) {
    throw UsageError(fmt::format("the length {} can be negative", graph_.spell(count)));
  }
  return append({.kind = Kind::positions, .extents = {count}, .is_whole = true});
}

int Builder::pointwise(Node node) {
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
    std::vector<int> sources = axes_up_to((*this)[operand].rank());
    sources.insert(sources.begin(), common.size() - sources.size(), -1);
    operand = arrange(operand, std::move(sources));
  }
  return append(std::move(node));
}

int Builder::function(Unary function, int x) {
  if (const auto known = (*this)[x].size; known && function == Unary::negative) {
    return size(known->times(-1));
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
    const int reciprocal = function(Unary::reciprocal, factor);
    graph_.nodes[reciprocal].only_divides = (*this)[factor].is_whole;
    a = multiply(a, reciprocal);
  }
  return a;
}

std::vector<int> Builder::factors_of(int x) const {
  return (*this)[x].kind == Kind::product ? (*this)[x].operands : std::vector{x};
}

/// Whether it is a sum, perhaps moved, or scaled as a mean is.
bool Builder::is_sum(int x) const {
  const Node& node = (*this)[x];
  if (node.kind == Kind::arrange || node.kind == Kind::product) {
    const auto is_scalar = [&](int factor) {
      return std::ranges::all_of((*this)[factor].extents, &Extent::is_one);
    };
    return std::all_of(node.operands.begin() + 1, node.operands.end(), is_scalar) &&
           is_sum(node.operands[0]);
  }
  return node.kind == Kind::reduce && node.fold != Fold::maximum;
}

int Builder::fold(Kind kind, Fold fold, int x, int axis) {
  Node node{
      .kind = kind, .operands = {x}, .extents = (*this)[x].extents, .index = axis, .fold = fold};
  node.continues_sum = fold != Fold::maximum && is_sum(x);
  if (kind == Kind::reduce) {
    node.extents[axis] = Extent::constant(1);
  }
  return append(std::move(node));
}

int Builder::arrange(int x, std::vector<int> sources) {
  if (sources == axes_up_to((*this)[x].rank())) {
    return x;
  }
  Node node{.kind = Kind::arrange, .operands = {x}, .sources = std::move(sources)};
  for (const int source : node.sources) {
    node.extents.push_back(source < 0 ? Extent::constant(1) : (*this)[x].extents[source]);
  }
  return append(std::move(node));
}

int Builder::with_new_axis(int x, int axis) {
  std::vector<int> sources = axes_up_to((*this)[x].rank());
  sources.insert(sources.begin() + axis, -1);
  return arrange(x, std::move(sources));
}

int Builder::without_axis(int x, int axis) {
  std::vector<int> sources = axes_up_to((*this)[x].rank());
  sources.erase(sources.begin() + axis);
  return arrange(x, std::move(sources));
}

int Builder::slice(int x, int axis, const Extent& start, const Extent& count, std::int64_t step) {
  Node node{.kind = Kind::slice,
            .operands = {x},
            .extents = (*this)[x].extents,
            .index = axis,
            .start = start,
            .step = step};
  node.extents[axis] = count;
  return append(std::move(node));
}

int Builder::join(int a, int b, int axis) {
  std::vector<Extent> extents = (*this)[a].extents;
  const std::vector<Extent>& others = (*this)[b].extents;
  if (extents.size() == others.size()) {
    extents[axis] = others[axis];
  }
  if (extents != others) {
    throw UsageError(fmt::format("{} and {} differ in more than the axis that joins them",
                                 graph_.spell((*this)[a].extents), graph_.spell(others)));
  }
  extents[axis] = extents[axis].plus((*this)[a].extents[axis]);
  return append({.kind = Kind::join, .operands = {a, b}, .extents = extents, .index = axis});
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
  return append({.kind = Kind::split, .operands = {x}, .extents = extents});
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
  return append({.kind = Kind::merge, .operands = {x}, .extents = extents});
}

void Builder::finish() {
  std::vector<Node>& nodes = graph_.nodes;
  const auto behind_views = [&](int number) -> Node& {
    while (nodes[number].kind == Kind::arrange) {
      number = nodes[number].operands[0];
    }
    return nodes[number];
  };
  for (const Node& node : nodes) {
    const bool adds = node.kind == Kind::add || (is_fold(node.kind) && node.fold != Fold::maximum);
    for (const int operand : node.operands) {
      Node& used = behind_views(operand);
      used.may_regroup = used.may_regroup || (adds && used.kind == Kind::add);
      used.may_be_exact = used.may_be_exact || (node.kind == Kind::round && !is_fold(used.kind));
    }
  }
  // A sum that is scaled afterwards is never exact: a kernel may scale each term instead.
  for (const Declared& output : graph_.outputs) {
    Node* result = &behind_views(output.node);
    result = result->kind == Kind::round ? &behind_views(result->operands[0]) : result;
    if (is_fold(result->kind) && result->fold == Fold::sum) {
      result->may_be_exact = true;
      result = &behind_views(result->operands[0]);
      result->may_be_exact = result->may_be_exact || result->kind == Kind::product;
    }
  }
}

}  // namespace ulpfuzz::traced
