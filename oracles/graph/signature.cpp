// What the generators get to know of an op that is a graph.
#include <bit>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/dimensions.hpp"
#include "core/case/products.hpp"
#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "oracles/graph/graph.hpp"

namespace ulpfuzz::traced {
namespace {

using Extents = std::vector<Extent>;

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
  bool fits = first == line && graph.dimensions.front().find('*') == std::string::npos;
  for (const auto* operands : {&graph.inputs, &graph.outputs}) {
    for (const Declared& operand : *operands) {
      const Extents& own = graph.nodes[operand.node].extents;
      fits = fits && operand.computed.empty() && (own.empty() || line_rule(line, own));
      if (!fits && (has_any_axis || std::ranges::count(own, Extent::of(trailing_symbol)) > 0)) {
        refuse(graph, operand,
               "an op along any axis has \"... n ...\" first, and then only that, \"... ...\" and "
               "scalars");
      }
    }
  }
  return !fits ? AxisRule::none : (has_any_axis ? AxisRule::one : AxisRule::last);
}

/// The product of the extents, leaving out what is added to any of them.
StepSize size_of(const Extents& extents) {
  StepSize size{1};
  for (const Extent& extent : extents) {
    const auto named = std::ranges::find_if(extent.multiples | std::views::drop(1),
                                            [](std::int64_t n) { return n > 0; });
    const int symbol = named == extent.multiples.end()
                           ? unit_symbol
                           : static_cast<int>(named - extent.multiples.begin());
    size.factor *= static_cast<double>(extent.multiples.at(symbol));
    if (symbol != unit_symbol && symbol != trailing_symbol) {
      size.letters += letter_of(symbol);
    }
  }
  std::ranges::sort(size.letters);
  return size;
}

class Operands {
 public:
  Operands(const Graph& graph, AxisRule axis) : graph_(graph), axis_(axis) {}

  /// In order. An input is free if it is the first, or has a dimension that none before it has.
  OperandSignature rule(const Declared& operand) {
    const Extents& first = graph_.nodes[graph_.inputs.front().node].extents;
    const Extents& own = graph_.nodes[operand.node].extents;
    const bool leads = &operand == &graph_.inputs.front();
    if (first.empty()) {
      refuse(graph_, operand, "the first input cannot be a scalar; put another first");
    }
    OperandSignature rule{operand.name, leads ? ShapeRule::free : ShapeRule::broadcast,
                          operand.content, "", operand.dtype_of};
    rule.computed = operand.computed;
    rule.classes = operand.classes.empty() ? StepSize{} : size_of(operand.classes);
    rule.coding = operand.coding;
    rule.indexing = operand.indexing;
    rule.sentinel = operand.sentinel;
    rule.fan_in = operand.fan_in.empty() ? StepSize{} : size_of(operand.fan_in);
    if (operand.content == Content::positive) {
      rule.values = {.least = std::numeric_limits<double>::denorm_min(), .has_nan = false};
    }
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
      rule.dimensions += letter_of(*symbol);
      rule.factors.push_back(extent.multiples.at(*symbol));
      if (*symbol != unit_symbol && seen_.insert(*symbol).second) {
        rule.shape = ShapeRule::free;
      }
    }
    if (graph_.dimensions.empty() && !rule.factors.empty() && first.front().is_ellipsis() &&
        first.size() == 1) {
      refuse(graph_, operand, "an op with a fixed axis needs a named one too; write rows for ...");
    }
    return rule;
  }

 private:
  const Graph& graph_;
  AxisRule axis_;
  std::set<int> seen_;
};

std::ptrdiff_t open_axes(const Extents& extents) {
  return std::ranges::count_if(extents, [](const Extent& one) { return !one.number(); });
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
    return open_axes(graph.nodes[input.node].extents) < open_axes(graph.terms_of(fold));
  };
  const bool has_factors = graph.inputs.size() > 1 && graph.inputs[1].content != Content::mask;
  if (!is_sum(fold.fold)) {
    return Combination::maximum;
  }
  if (has_factors && (fold.kind == Kind::contract || terms.kind == Kind::product) &&
      std::ranges::all_of(graph.inputs, is_smaller)) {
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

/// A line has to be as long as what is taken from it, and a whole one short enough to sort.
void add_range_of_sort(const Graph& graph, const Node& sort, Outline& outline) {
  const Extent& line = graph.nodes[sort.operands[0]].extents[sort.index];
  const std::optional<std::int64_t> count = sort.extents[sort.index].number();
  if (const int symbol = line.symbol().value_or(unit_symbol); symbol >= first_named_symbol) {
    const std::int64_t multiple = line.multiples.at(symbol);
    outline.ranges.push_back({letter_of(symbol), divide_up(count.value_or(1), multiple),
                              count ? max_size : std::max(longest_sort / multiple, 1L)});
  }
  if (outline.combination == Combination::none) {
    outline.combination = Combination::maximum;
    outline.summed = line;
  }
}

/// The dimensions whose names have several factors.
std::vector<DimensionProduct> products_of(const Graph& graph, const Signature& signature) {
  std::vector<DimensionProduct> products;
  const std::string letters = letters_of(signature);
  for (const char letter : letters) {
    const std::vector<std::string_view> factors = split(graph.dimensions.at(letter - 'a'), "*");
    DimensionProduct product{letter};
    for (const std::string_view factor : factors) {
      const auto own = static_cast<char>(
          'a' + (std::ranges::find(graph.dimensions, factor) - graph.dimensions.begin()));
      if (std::ranges::count(graph.attributes, factor, &AttributeSignature::name) > 0) {
        product.attributes.emplace_back(factor);
      } else if (letters.find(own) != std::string::npos) {
        product.letters += own;
      } else {
        product.has_free_factor = true;
      }
    }
    products.insert(products.end(), factors.size() > 1 ? 1 : 0, product);
  }
  return products;
}

/// The fold that asks most of the values decides which make a case sharp.
Outline outline_of(const Graph& graph) {
  constexpr std::array rising = {Combination::none,         Combination::maximum,
                                 Combination::sum,          Combination::moments,
                                 Combination::exponentials, Combination::products};
  const auto rank = [&](Combination one) { return std::ranges::find(rising, one); };
  Outline outline;
  std::map<std::string, double> largest;
  for (const Node& node : graph.nodes) {
    const Extents extents = is_fold(node.kind) ? graph.terms_of(node) : node.extents;
    const StepSize size = size_of(extents);
    largest[size.letters] = std::max(largest[size.letters], size.factor);
    outline.has_ties = outline.has_ties || node.kind == Kind::round ||
                       (node.kind == Kind::function && node.function == Unary::rint);
    if (node.kind == Kind::sort || node.kind == Kind::argsort) {
      add_range_of_sort(graph, node, outline);
    }
    if (is_fold(node.kind) && node.axes != 0 &&
        rank(combination_of(graph, node)) > rank(outline.combination)) {
      outline.combination = combination_of(graph, node);
      outline.summed = extents[std::bit_width(node.axes) - 1];
    }
  }
  for (const auto& [letters, factor] : largest) {
    outline.steps.push_back({factor, letters});
  }
  // Moves and scalars cost little, and a few steps cost no more than a built-in op does.
  constexpr double few_steps = 24;
  const auto steps = static_cast<double>(std::ranges::count_if(
      graph.nodes, [](const Node& node) { return node.rank() > 0 && !is_move(node.kind); }));
  outline.depth = steps > few_steps ? std::min(steps, 64.0) : 1;
  return outline;
}

/// About a million elements in the first input, with every dimension alike.
std::string typical_shapes(const Signature& signature) {
  const OperandSignature& leading = signature.inputs.front();
  const int rank = named_rank(leading) + (broadcasts(leading) ? 1 : 0);
  std::int64_t extent = 1;
  while (element_count(uniform_shape(leading, rank, 2 * extent)) <= 1 << 20 && extent < 1024) {
    extent *= 2;
  }
  if (signature.products.empty()) {
    return to_string(uniform_shape(leading, rank, extent));
  }
  Case test = default_case(signature, Dtype::f32, uniform_shape(leading, rank, extent));
  for (const DimensionProduct& product : signature.products) {
    fit_products(test, signature, product.letter);
  }
  derive_shapes(test, signature);
  return std::string(split(to_line(test, signature), " ").at(2));
}

/// The input that a node only slices, rearranges or casts; empty if the node computes anything.
std::string viewed_input(const Graph& graph, int number) {
  constexpr std::array views = {Kind::view, Kind::reshape, Kind::round};
  const Node* node = &graph.nodes[number];
  while (std::ranges::count(views, node->kind) > 0) {
    node = &graph.nodes[node->operands.front()];
  }
  return node->kind == Kind::input ? graph.inputs[node->index].name : "";
}

}  // namespace

Signature signature_of(const Graph& graph, const std::optional<Outline>& given) {
  const Outline outline = given ? *given : outline_of(graph);
  Signature signature{.name = graph.name,
                      .formula = graph.about.empty() ? "a formula" : graph.about,
                      .axis = axis_rule(graph),
                      .combination = outline.combination,
                      .needs_terms = true,
                      .attributes = graph.attributes,
                      .strict_axes = true,
                      .has_other_steps = true,
                      .dimension_names = graph.dimensions,
                      .step_sizes = outline.steps,
                      .ranges = outline.ranges,
                      .depth = outline.depth,
                      .remark = outline.remark,
                      .squares_terms = outline.combination == Combination::moments,
                      .has_ties = outline.has_ties};
  if (const int symbol = outline.summed.value_or(Extent()).symbol().value_or(unit_symbol);
      symbol >= first_named_symbol && signature.axis == AxisRule::none) {
    signature.summed = letter_of(symbol);
  }
  Operands operands(graph, signature.axis);
  for (const Declared& input : graph.inputs) {
    signature.inputs.push_back(operands.rule(input));
  }
  const std::string letters = signature.axis == AxisRule::none ? letters_of(signature) : "a";
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (signature.inputs[i].classes.letters.find_first_not_of(letters) != std::string::npos) {
      refuse(graph, graph.inputs[i],
             "the bound of its indices is the length of no input's axis; give a number");
    }
  }
  for (const Declared& output : graph.outputs) {
    signature.outputs.push_back(operands.rule(output));
    signature.outputs.back().view_of = given ? output.view_of : viewed_input(graph, output.node);
  }
  signature.products = products_of(graph, signature);
  signature.poisons_unused = std::ranges::any_of(graph.inputs, [](const Declared& input) {
    return input.indexing == Indexing::length || input.indexing == Indexing::distinct;
  });
  if (named_rank(signature.inputs.front()) > 0) {
    signature.typical = typical_shapes(signature);
  }
  return signature;
}

}  // namespace ulpfuzz::traced
