// What the generators get to know of a traced formula.
#include <cmath>
#include <set>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"
#include "oracles/traced/graph.hpp"

namespace ulpfuzz::traced {
namespace {

using Extents = std::vector<Extent>;

char letter_of(int symbol) { return static_cast<char>('a' + symbol - first_named_symbol); }

[[noreturn]] void refuse(const Graph& graph, const Declared& operand, std::string_view reason) {
  throw UsageError(fmt::format("{}: in the op {}: {} has the shape {}, but {}", operand.place,
                               graph.name, operand.name,
                               graph.spell(graph.nodes[operand.node].extents), reason));
}

/// For an op that works along lines, as softmax and layer_norm do. It then gets their cases.
std::optional<ShapeRule> line_rule(const Extents& line, const Extents& own) {
  Extents reduced = line;
  reduced.erase(reduced.begin() + 1);
  if (own == line || own == reduced) {
    return own == line ? ShapeRule::broadcast : ShapeRule::reduced;
  }
  return line.size() == 2 && own == Extents{line[1]} ? std::optional(ShapeRule::last)
                                                     : std::nullopt;
}

AxisRule axis_rule(const Graph& graph) {
  const Extents& first = graph.nodes[graph.inputs.front().node].extents;
  Extents line = {Extent::of(leading_symbol), Extent::of(first_named_symbol)};
  const bool has_any_axis = first.size() == 3 && first[2].is_ellipsis();
  if (has_any_axis) {
    line.push_back(first[2]);
  }
  bool fits = first == line;
  for (const auto* operands : {&graph.inputs, &graph.outputs}) {
    for (const Declared& operand : *operands) {
      const Extents& own = graph.nodes[operand.node].extents;
      fits = fits && (own.empty() || line_rule(line, own));
      if (!fits && (has_any_axis || std::ranges::count(own, Extent::of(trailing_symbol)) > 0)) {
        refuse(graph, operand,
               "an op along any axis has \"... n ...\" first, and then only that, \"... ...\" and "
               "scalars");
      }
    }
  }
  return !fits ? AxisRule::none : (has_any_axis ? AxisRule::one : AxisRule::last);
}

class Operands {
 public:
  Operands(const Graph& graph, AxisRule axis) : graph_(graph), axis_(axis) {}

  /// In order. An input is free if it is the first, or has a dimension that none before it has.
  OperandSignature rule(const Declared& operand) {
    const Extents& first = graph_.nodes[graph_.inputs.front().node].extents;
    const Extents& own = graph_.nodes[operand.node].extents;
    const bool leads = &operand == &graph_.inputs.front();
    OperandSignature rule{operand.name, leads ? ShapeRule::free : ShapeRule::broadcast,
                          operand.content, "", operand.dtype_of};
    if (axis_ != AxisRule::none && !own.empty()) {
      rule.shape = leads ? rule.shape : line_rule(first, own).value_or(rule.shape);
      rule.dimensions = "*";
      return rule;
    }
    for (const Extent& extent : own) {
      const std::optional<int> symbol = extent.symbol();
      if (!symbol) {
        refuse(graph_, operand,
               "each axis of an output must be a multiple of one dimension, or fixed");
      }
      if (*symbol == leading_symbol && (first.empty() || first.front() != extent)) {
        refuse(graph_, operand, "only an op whose first input has ... can have it elsewhere");
      }
      if (*symbol == leading_symbol) {
        rule.dimensions += '*';
        continue;
      }
      rule.dimensions += *symbol == unit_symbol ? '1' : letter_of(*symbol);
      rule.factors.push_back(extent.multiples.at(*symbol));
      if (*symbol != unit_symbol && seen_.insert(*symbol).second) {
        rule.shape = ShapeRule::free;
      }
    }
    if (graph_.dimensions.empty() && (!rule.factors.empty() || (leads && own.empty()))) {
      refuse(graph_, operand, "an op with a fixed axis needs a named one too; write rows for ...");
    }
    if (leads && own.empty()) {
      refuse(graph_, operand, "the first input cannot be a scalar; put another first");
    }
    return rule;
  }

 private:
  const Graph& graph_;
  AxisRule axis_;
  std::set<int> seen_;
};

std::ptrdiff_t open_axes(const Node& node) {
  return std::ranges::count_if(node.extents, [](const Extent& one) { return !one.number(); });
}

/// Whether `holds` is true of a node, or of one that it is made from by steps other than folds.
template <class Predicate>
bool stems_from(const Graph& graph, int last, Predicate holds) {
  std::vector<bool> reached(last + 1);
  reached[last] = true;
  for (int number = last; number >= 0; --number) {
    const Node& node = graph.nodes[number];
    if (reached[number] && holds(node)) {
      return true;
    }
    for (const int operand : node.operands) {
      reached[operand] = reached[operand] || (reached[number] && !is_fold(node.kind));
    }
  }
  return false;
}

Combination combination_of(const Graph& graph, const Node& fold) {
  const Node& terms = graph.nodes[fold.operands[0]];
  const auto is_smaller = [&](const Declared& input) {
    return open_axes(graph.nodes[input.node]) < open_axes(terms);
  };
  const bool has_factors = graph.inputs.size() > 1 && graph.inputs[1].content != Content::mask;
  if (fold.fold == Fold::maximum) {
    return Combination::maximum;
  }
  if (has_factors && terms.kind == Kind::product && std::ranges::all_of(graph.inputs, is_smaller)) {
    return Combination::products;
  }
  if (stems_from(graph, fold.operands[0], [](const Node& node) {
        return node.kind == Kind::function && node.function == Unary::exp;
      })) {
    return Combination::exponentials;
  }
  const bool squares = terms.kind == Kind::product && terms.operands[0] == terms.operands[1];
  return squares ? Combination::moments : Combination::sum;
}

/// The fold that asks most of the values decides which make a case sharp.
void describe_terms(const Graph& graph, Signature& signature) {
  constexpr std::array rising = {Combination::none,         Combination::maximum,
                                 Combination::sum,          Combination::moments,
                                 Combination::exponentials, Combination::products};
  const auto rank = [&](Combination one) { return std::ranges::find(rising, one); };
  for (const Node& node : graph.nodes) {
    if (!is_fold(node.kind) || rank(combination_of(graph, node)) <= rank(signature.combination)) {
      continue;
    }
    signature.combination = combination_of(graph, node);
    signature.squares_terms = signature.combination == Combination::moments;
    const int symbol = graph.nodes[node.operands[0]].extents[node.index].symbol().value_or(0);
    const bool is_named = symbol >= first_named_symbol && signature.axis == AxisRule::none;
    signature.summed = is_named ? std::string{letter_of(symbol)} : "";
  }
}

std::vector<std::string> step_axes(const Graph& graph) {
  std::set<std::string> all;
  for (const Node& node : graph.nodes) {
    std::string letters;
    for (const Extent& extent : node.extents) {
      const auto symbols = std::span(extent.multiples).subspan(first_named_symbol);
      const auto named = std::ranges::find_if(symbols, [](std::int64_t n) { return n > 0; });
      if (named != symbols.end()) {
        letters += letter_of(first_named_symbol + static_cast<int>(named - symbols.begin()));
      } else if (extent.multiples[leading_symbol] != 0) {
        letters += '*';
      }
    }
    std::ranges::sort(letters);
    all.insert(letters);
  }
  return {all.begin(), all.end()};
}

/// About a million elements in the first input, with every dimension alike.
std::string typical_shape(const OperandSignature& leading) {
  const int rank = named_rank(leading) + (broadcasts(leading) ? 1 : 0);
  std::int64_t extent = 1;
  while (element_count(uniform_shape(leading, rank, 2 * extent)) <= 1 << 20 && extent < 1024) {
    extent *= 2;
  }
  return to_string(uniform_shape(leading, rank, extent));
}

/// The input that a node only slices, rearranges or casts; empty if the node computes anything.
std::string viewed_input(const Graph& graph, int number) {
  constexpr std::array views = {Kind::arrange, Kind::slice, Kind::split, Kind::merge, Kind::round};
  const Node* node = &graph.nodes[number];
  while (std::ranges::count(views, node->kind) > 0) {
    node = &graph.nodes[node->operands.front()];
  }
  return node->kind == Kind::input ? graph.inputs[node->index].name : "";
}

}  // namespace

Signature signature_of(const Graph& graph) {
  Signature signature{.name = graph.name,
                      .formula = graph.about.empty() ? "a formula" : graph.about,
                      .axis = axis_rule(graph),
                      .needs_terms = true,
                      .attributes = graph.attributes,
                      .from_formula = true,
                      .dimension_names = graph.dimensions,
                      .step_axes = step_axes(graph)};
  Operands operands(graph, signature.axis);
  for (const Declared& input : graph.inputs) {
    signature.inputs.push_back(operands.rule(input));
  }
  for (const Declared& output : graph.outputs) {
    signature.outputs.push_back(operands.rule(output));
    signature.outputs.back().view_of = viewed_input(graph, output.node);
  }
  describe_terms(graph, signature);
  if (named_rank(signature.inputs.front()) > 0) {
    signature.typical = typical_shape(signature.inputs.front());
  }
  return signature;
}

}  // namespace ulpfuzz::traced
