// Reads the text that a tracer writes: one step a line. docs/formulas.md lists them.
#include <cmath>

#include <fmt/format.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "oracles/graph/choices.hpp"
#include "oracles/graph/compose.hpp"
#include "oracles/graph/declarations.hpp"

namespace ulpfuzz::traced {
namespace {

class GraphReader {
 public:
  Graph read(std::string_view text, std::optional<Outline>* outline) {
    declarations_.find_pairs(text);
    for (const std::string_view line : split(text, "\n")) {
      words_ = {line};
      try {
        read_line();
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: in the op {}: {}", place_, graph_.name, error.what()));
      }
    }
    if (graph_.name.empty() || graph_.inputs.empty() || graph_.outputs.empty()) {
      throw UsageError(fmt::format("{}: an op needs a name, an input and an output", place_));
    }
    if (!declarations_.outline()) {
      follow_choices(graph_, builder_);
      declarations_.finish_outputs();
      builder_.finish();
    }
    if (outline != nullptr) {
      *outline = declarations_.outline();
    }
    return std::move(graph_);
  }

 private:
  void read_line() {
    const std::string_view verb = next_word(words_.rest);
    if (verb == "at" || verb == "about") {
      (verb == "at" ? place_ : graph_.about) = trimmed(words_.rest);
      return;
    }
    if (verb == "op") {
      graph_.name = shortened(words_.next());
      graph_.place = place_;
      checked_name("an op", graph_.name);
    } else if (verb == "output") {
      const std::string_view name = words_.next();
      const int node = operand();
      declarations_.output(name, node, words_, place_);
    } else if (verb == "f32") {
      graph_.computes_in_f32 = true;
    } else if (!verb.empty() && !declarations_.read_outline(verb, words_, place_)) {
      values_.push_back(read_step(verb));
    }
    if (words_.has_more()) {
      throw UsageError(fmt::format("{} does not take '{}'", verb, shortened(trimmed(words_.rest))));
    }
  }

  int read_step(std::string_view verb) {
    if (verb == "choice") {
      return declarations_.choice(words_);
    }
    if (verb == "input" || verb == "attribute") {
      return verb == "input" ? declarations_.input(words_, place_)
                             : declarations_.attribute(words_);
    }
    if (verb == "table" || verb == "positions") {
      return verb == "table" ? read_table() : builder_.positions(lengths().at(0));
    }
    if (verb == "constant") {
      return builder_.constant(parse_number(words_.next()));
    }
    if (verb == "integer") {
      const double number = parse_number(words_.next());
      const bool is_size = number == std::floor(number) && number >= 0 && number <= max_size;
      return is_size ? builder_.size(Extent::constant(std::llround(number)))
                     : builder_.append({.type = Type::integer, .number = number});
    }
    if (verb == "arange") {
      return builder_.positions(size());
    }
    if (verb == "einsum") {
      const std::string_view subscripts = words_.next();
      return einsum(builder_, subscripts, operands());
    }
    if (verb == "concatenate" || verb == "stack") {
      return read_join(verb == "stack");
    }
    const int x = operand();
    if (std::ranges::count(reduction_verbs, verb) > 0) {
      return read_reduction(verb, x);
    }
    if (std::ranges::count(line_verbs, verb) > 0) {
      return line_step(builder_, verb, x, axis_of(x));
    }
    if (const std::optional<int> moved = read_movement(verb, x)) {
      return *moved;
    }
    if (const std::optional<int> found = read_lookup(verb, x)) {
      return *found;
    }
    if (verb == "astype") {
      return builder_.convert(x, declarations_.dtype(words_.next()));
    }
    if (verb == "narrow" || verb == "encode" || verb == "decode") {
      const Kind kind =
          verb == "narrow" ? Kind::narrow : (verb == "encode" ? Kind::encode : Kind::decode);
      return builder_.pointwise({.kind = kind,
                                 .operands = {x},
                                 .type = kind == Kind::encode ? Type::integer : Type::real,
                                 .dtype_of = declarations_.dtype(words_.next())});
    }
    if (verb == "where") {
      const int if_true = operand();
      return builder_.where(x, if_true, operand());
    }
    if (verb == "contract") {
      const int other = operand();
      return builder_.contract(x, other, bits_of_axes(axes_of(x)));
    }
    const std::optional<int> step = words_.has_more() ? binary_step(builder_, verb, x, operand())
                                                      : unary_step(builder_, verb, x);
    if (!step) {
      throw UsageError(
          fmt::format("{} cannot be traced; docs/formulas.md lists what can", shortened(verb)));
    }
    return *step;
  }

  std::optional<int> read_lookup(std::string_view verb, int x) {
    if (verb == "sort" || verb == "argsort") {
      Node node{.kind = verb == "sort" ? Kind::sort : Kind::argsort, .index = axis_of(x)};
      const Extent count = size();
      const std::string_view way = words_.next();
      if (way != "falling" && way != "rising") {
        throw UsageError("a sort is falling or rising");
      }
      node.number = way == "falling" ? 1 : -1;
      node.order = parse_name<Order>("order", words_.next());
      return builder_.sort(std::move(node), x, count);
    }
    if (verb != "gather" && verb != "scatter") {
      return std::nullopt;
    }
    const int indices = operand();
    const int axis = axis_of(x);
    return verb == "gather" ? builder_.gather(x, indices, axis)
                            : builder_.scatter(x, indices, axis, size());
  }

  std::optional<int> read_movement(std::string_view verb, int x) {
    if (verb == "reshape" || verb == "view") {
      return verb == "view" ? read_view(x) : builder_.reshape(x, lengths());
    }
    if (verb == "extent") {
      return builder_.size(Extent(builder_[x].extents[axis_of(x)]));
    }
    if (verb == "expand_dims") {
      return builder_.with_new_axis(x, axis_in(words_.next(), x, 1));
    }
    if (verb == "swapaxes") {
      std::vector<int> sources = axes_up_to(builder_[x].rank());
      const int first = axis_of(x);
      std::swap(sources[first], sources[axis_of(x)]);
      return builder_.arrange(x, sources);
    }
    if (verb == "slice") {
      const int axis = axis_of(x);
      const std::optional<Extent> start = bound();
      const std::optional<Extent> stop = bound();
      return sliced(builder_, x, axis, start, stop, parse_integer(words_.next()));
    }
    if (verb == "take") {
      const int axis = axis_of(x);
      const int index = operand();
      const std::optional<Extent> known = builder_[index].size;
      if (!known) {
        return selected(builder_, x, index, axis);
      }
      const Extent at = *known;
      const Extent next = at.plus(Extent::constant(1));
      const auto stop = next == Extent() ? std::nullopt : std::optional(next);
      return builder_.without_axis(sliced(builder_, x, axis, at, stop, 1), axis);
    }
    if (verb == "split_last") {
      axis_in("-1", x);
      return builder_.split(x, fixed_length(words_.next()));
    }
    if (verb == "merge_last") {
      axis_in("-2", x);
      return builder_.merge(x);
    }
    return std::nullopt;
  }

  /// Numbers with commas between them, or `none`.
  std::vector<Extent> lengths(std::int64_t least = 1) {
    const std::string_view word = words_.next();
    std::vector<Extent> extents;
    for (const std::string_view one : split(word == "none" ? "" : word, ",")) {
      extents.push_back(Extent::constant(fixed_length(one, least)));
    }
    return extents;
  }

  int read_view(int x) {
    std::vector<Extent> extents = lengths();
    std::vector<Extent> starts = lengths(0);
    std::vector<Stride> strides;
    while (words_.has_more()) {
      const Shape numbers = parse_integer_list(words_.next());
      if (numbers.size() != 3) {
        throw UsageError("write each stride of a view as AXIS,SOURCE,STEP");
      }
      strides.push_back({static_cast<int>(numbers[0]), static_cast<int>(numbers[1]), numbers[2]});
    }
    return builder_.view(x, std::move(extents), std::move(starts), std::move(strides));
  }

  int read_table() {
    Node node{.kind = Kind::table};
    while (words_.has_more()) {
      node.table.push_back(parse_number(words_.next()));
    }
    node.extents = {Extent::constant(std::ssize(node.table))};
    return builder_.append(std::move(node));
  }

  Axes axes_of(int x) {
    const std::string_view named = words_.next();
    Axes axes = axes_up_to(named == "all" ? builder_[x].rank() : 0);
    for (const std::string_view one : split(named == "all" ? "" : named, ",")) {
      axes.push_back(axis_in(one, x));
    }
    std::ranges::sort(axes);
    if (std::ranges::adjacent_find(axes) != axes.end()) {
      throw UsageError("an axis is named twice");
    }
    return axes;
  }

  int read_reduction(std::string_view verb, int x) {
    const Axes axes = axes_of(x);
    const bool keeps_axes = words_.next() == "keep";
    int result = reduction_step(builder_, verb, x, axes);
    for (auto axis = axes.rbegin(); axis != axes.rend() && !keeps_axes; ++axis) {
      result = builder_.without_axis(result, *axis);
    }
    return result;
  }

  int read_join(bool stacks) {
    const std::string_view named = words_.next();
    std::vector<int> parts = operands();
    const int axis = axis_in(named, parts.front(), stacks ? 1 : 0);
    for (int& part : parts) {
      part = stacks ? builder_.with_new_axis(part, axis_in(named, part, 1)) : part;
    }
    return builder_.join(parts, axis);
  }

  /// `added` is 1 for an axis that the array is about to get.
  int axis_in(std::string_view text, int x, int added = 0) const {
    const std::vector<Extent>& extents = builder_[x].extents;
    const int rank = builder_[x].rank() + added;
    if (text == "axis") {
      if (rank != 3 || extents.back() != Extent::of(trailing_symbol)) {
        throw UsageError("`axis` is the n of an array with the axes \"... n ...\"; this has " +
                         graph_.spell(extents));
      }
      return 1;
    }
    const std::int64_t number = parse_integer(text);
    if (number < -rank || number >= rank) {
      throw UsageError(fmt::format("the shape {} has no axis {}", graph_.spell(extents), number));
    }
    // The axes that are counted to reach it, itself among them.
    const std::int64_t passed = (number < 0 ? -number : number + 1) - added;
    const auto first = number < 0 ? extents.end() - passed : extents.begin();
    if (std::any_of(first, first + passed, std::mem_fn(&Extent::is_ellipsis))) {
      throw UsageError(fmt::format(
          "axis {} of {} depends on how many axes ... stands for; count from the other end, or "
          "name those axes",
          number, graph_.spell(extents)));
    }
    return static_cast<int>(number < 0 ? number + rank : number);
  }
  int axis_of(int x) { return axis_in(words_.next(), x); }

  Extent size() {
    const std::optional<Extent>& known = builder_[operand()].size;
    if (!known) {
      throw UsageError(
          "an index or a length must be a whole number, or follow from the lengths of axes");
    }
    return *known;
  }

  std::optional<Extent> bound() {
    if (words_.peek() != "none") {
      return size();
    }
    words_.next();
    return std::nullopt;
  }

  int operand() {
    const std::string_view text = words_.next();
    const std::int64_t number = text.starts_with('%') ? parse_integer(text.substr(1)) : -1;
    if (number < 0 || number >= std::ssize(values_)) {
      throw UsageError(fmt::format("'{}' is no earlier step", shortened(text)));
    }
    return values_[number];
  }

  std::vector<int> operands() {
    std::vector<int> all = {operand()};
    while (words_.has_more()) {
      all.push_back(operand());
    }
    return all;
  }

  Graph graph_;
  Builder builder_{graph_};
  std::vector<int> values_;  ///< The node of each step.
  Declarations declarations_{graph_, builder_};
  std::string place_ = "a formula";
  Words words_;
};

}  // namespace

Graph read_graph(std::string_view text, std::optional<Outline>* outline) {
  return GraphReader().read(text, outline);
}

}  // namespace ulpfuzz::traced
