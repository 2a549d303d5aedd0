// Reads the text that a tracer writes: one step a line. docs/formulas.md lists them.
#include <cctype>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <ulpfuzz/input.hpp>
#include <ulpfuzz/text.hpp>

#include "oracles/traced/compose.hpp"

namespace ulpfuzz::traced {
namespace {

/// Case lines are read in lower case.
std::string checked_name(std::string_view kind, std::string_view word) {
  if (word.empty() || word.size() > 64 || std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
    throw UsageError(fmt::format("'{}' cannot name {}; use lower-case letters, digits and _",
                                 shortened(word), kind));
  }
  return std::string(word);
}

class GraphReader {
 public:
  Graph read(std::string_view text) {
    for (const std::string_view line : split(text, "\n")) {
      rest_ = line;
      try {
        read_line();
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: in the op {}: {}", place_, graph_.name, error.what()));
      }
    }
    if (graph_.name.empty() || graph_.inputs.empty() || graph_.outputs.empty()) {
      throw UsageError(fmt::format("{}: an op needs a name, an input and an output", place_));
    }
    builder_.finish();
    return std::move(graph_);
  }

 private:
  void read_line() {
    const std::string_view verb = next_word(rest_);
    if (verb == "at" || verb == "about") {
      (verb == "at" ? place_ : graph_.about) = trimmed(rest_);
      return;
    }
    if (verb == "op") {
      graph_.name = shortened(word());
      graph_.place = place_;
      checked_name("an op", graph_.name);
    } else if (verb == "output") {
      read_output();
    } else if (!verb.empty()) {
      values_.push_back(read_step(verb));
    }
    if (has_more()) {
      throw UsageError(fmt::format("{} does not take '{}'", verb, shortened(trimmed(rest_))));
    }
  }

  int read_step(std::string_view verb) {
    if (verb == "input" || verb == "attribute") {
      return verb == "input" ? read_input() : read_attribute();
    }
    if (verb == "constant") {
      return builder_.constant(parse_number(word()));
    }
    if (verb == "arange") {
      return builder_.positions(size());
    }
    if (verb == "einsum") {
      const std::string_view subscripts = word();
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
    if (verb == "astype") {
      return builder_.pointwise({.kind = Kind::round, .operands = {x}, .dtype_of = dtype()});
    }
    if (verb == "where") {
      return builder_.pointwise({.kind = Kind::where, .operands = {x, operand(), operand()}});
    }
    const std::optional<int> step =
        has_more() ? binary_step(builder_, verb, x, operand()) : unary_step(builder_, verb, x);
    if (!step) {
      throw UsageError(
          fmt::format("{} cannot be traced; docs/formulas.md lists what can", shortened(verb)));
    }
    return *step;
  }

  std::optional<int> read_movement(std::string_view verb, int x) {
    if (verb == "extent") {
      return builder_.size(Extent(builder_[x].extents[axis_of(x)]));
    }
    if (verb == "expand_dims") {
      return builder_.with_new_axis(x, axis_in(word(), x, 1));
    }
    if (verb == "swapaxes") {
      std::vector<int> sources(builder_[x].rank());
      std::iota(sources.begin(), sources.end(), 0);
      const int first = axis_of(x);
      std::swap(sources[first], sources[axis_of(x)]);
      return builder_.arrange(x, sources);
    }
    if (verb == "slice") {
      const int axis = axis_of(x);
      const std::optional<Extent> start = bound();
      const std::optional<Extent> stop = bound();
      return sliced(builder_, x, axis, start, stop, parse_integer(word()));
    }
    if (verb == "take") {
      const int axis = axis_of(x);
      const Extent at = size();
      const Extent next = at.plus(Extent::constant(1));
      const auto stop = next == Extent() ? std::nullopt : std::optional(next);
      return builder_.without_axis(sliced(builder_, x, axis, at, stop, 1), axis);
    }
    if (verb == "split_last") {
      axis_in("-1", x);
      return builder_.split(x, positive(word()));
    }
    if (verb == "merge_last") {
      axis_in("-2", x);
      return builder_.merge(x);
    }
    return std::nullopt;
  }

  int read_reduction(std::string_view verb, int x) {
    const std::string_view named = word();
    Axes axes(named == "all" ? builder_[x].rank() : 0);
    std::iota(axes.begin(), axes.end(), 0);
    for (const std::string_view one : split(named == "all" ? "" : named, ",")) {
      axes.push_back(axis_in(one, x));
    }
    std::ranges::sort(axes);
    if (std::ranges::adjacent_find(axes) != axes.end()) {
      throw UsageError("an axis is named twice");
    }
    const bool keeps_axes = word() == "keep";
    int result = reduction_step(builder_, verb, x, axes);
    for (auto axis = axes.rbegin(); axis != axes.rend() && !keeps_axes; ++axis) {
      result = builder_.without_axis(result, *axis);
    }
    return result;
  }

  int read_join(bool stacks) {
    const std::string_view named = word();
    const std::vector<int> parts = operands();
    int result = -1;
    for (int part : parts) {
      const int axis = axis_in(named, part, stacks ? 1 : 0);
      part = stacks ? builder_.with_new_axis(part, axis) : part;
      result = result < 0 ? part : builder_.join(result, part, axis_in(named, result));
    }
    return result;
  }

  /// Its axes, and then any of: what it holds, and its dtype.
  int read_input() {
    Declared input{.name = own_name(), .place = place_};
    Node node{.kind = Kind::input, .index = static_cast<int>(graph_.inputs.size())};
    const std::vector<std::string_view> parts = split(rest_, ":");
    rest_ = parts.empty() ? "" : parts.front();
    while (has_more()) {
      node.extents.push_back(extent_named(word(), node.extents.empty()));
    }
    rest_ = parts.size() > 1 ? parts[1] : "";
    while (has_more()) {
      std::string_view ahead = rest_;
      if (const auto next = next_word(ahead);
          next == "positive" || next == "probability" || next == "mask") {
        input.content = parse_name<Content>("content", word());
      } else {
        input.dtype_of = dtype();
      }
    }
    if (parts.size() > 2 ||
        (graph_.inputs.empty() && (input.content == Content::mask || !input.dtype_of.empty()))) {
      throw UsageError(parts.size() > 2 ? "write an operand as \"... n\" or \"... n: positive f32\""
                                        : "the first input has the case's dtype; put a mask or an "
                                          "input with a dtype of its own after it");
    }
    node.is_whole = input.content == Content::mask;
    input.node = builder_.append(std::move(node));
    return graph_.inputs.emplace_back(std::move(input)).node;
  }

  Extent extent_named(std::string_view text, bool is_first) {
    if (text == "...") {
      return Extent::of(is_first ? leading_symbol : trailing_symbol);
    }
    if (text.find_first_not_of("0123456789") == std::string_view::npos) {
      return Extent::constant(positive(text));
    }
    const std::size_t star = text.find('*');
    const bool is_multiple = star != std::string_view::npos;
    const std::string name =
        checked_name("a dimension", lower_case(is_multiple ? text.substr(star + 1) : text));
    std::vector<std::string>& known = graph_.dimensions;
    const std::int64_t number = std::ranges::find(known, name) - known.begin();
    if (number == most_dimensions) {
      throw UsageError(fmt::format("an op can have at most {} dimensions", most_dimensions));
    }
    if (number == std::ssize(known)) {
      known.push_back(name);
    }
    return Extent::of(first_named_symbol + static_cast<int>(number),
                      is_multiple ? positive(text.substr(0, star)) : 1);
  }

  int read_attribute() {
    AttributeSignature attribute{own_name(), AttributeKind::number};
    do {
      attribute.choices.push_back(parse_number(word()));
      if (!std::isfinite(attribute.choices.back())) {
        throw UsageError(fmt::format("{} needs finite values", attribute.name));
      }
    } while (has_more());
    // Cases then include variances near it.
    if ((attribute.name == "eps" || attribute.name == "epsilon") &&
        std::ranges::all_of(attribute.choices, [](double e) { return e >= 0x1p-100 && e <= 1; })) {
      attribute.kind = AttributeKind::epsilon;
    }
    graph_.attributes.push_back(std::move(attribute));
    return builder_.append(
        {.kind = Kind::attribute, .index = static_cast<int>(graph_.attributes.size()) - 1});
  }

  void read_output() {
    Declared output{.name = own_name(), .node = operand(), .place = place_};
    int last = output.node;
    while (builder_[last].kind >= Kind::arrange) {
      last = builder_[last].operands[0];
    }
    output.dtype_of = builder_[last].dtype_of;
    graph_.outputs.push_back(std::move(output));
  }

  /// Of an operand or an attribute, which a case line and a target's parameters share.
  std::string own_name() {
    constexpr std::array<std::string_view, 13> keys = {
        "axis", "seed",  "inplace", "variant", "dtype",  "values", "along",
        "at",   "order", "step",    "pad",     "offset", "compute"};
    const std::string name = checked_name("an operand or an attribute", word());
    const auto dtypes = names_of(Dtype{});
    if (std::ranges::count(keys, name) + std::ranges::count(dtypes, name) > 0) {
      throw UsageError(fmt::format("{} has a meaning in case lines; choose another name", name));
    }
    if (std::ranges::count(names_, name) > 0) {
      throw UsageError(fmt::format("{} is named twice; choose another name for one", name));
    }
    return names_.emplace_back(name);
  }

  /// As `OperandSignature::dtype_of` has it.
  std::string dtype() {
    const std::string_view name = word();
    if (const auto model = std::ranges::find(graph_.inputs, name, &Declared::name);
        model != graph_.inputs.end() && model->content != Content::mask) {
      return model == graph_.inputs.begin() ? "" : model->name;
    }
    if (name != "compute" && is_integer(parse_dtype(name))) {
      throw UsageError(fmt::format("{} holds integers; a formula has only floats and masks", name));
    }
    return std::string(name == "compute" ? name : name_of(parse_dtype(name)));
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
  int axis_of(int x) { return axis_in(word(), x); }

  static std::int64_t positive(std::string_view text) {
    const std::int64_t number = parse_integer(text);
    if (number < 1 || number > 4096) {
      throw UsageError(fmt::format("a fixed length must be from 1 to 4096, not {}", number));
    }
    return number;
  }

  Extent size() {
    const std::optional<Extent>& known = builder_[operand()].size;
    if (!known) {
      throw UsageError(
          "an index or a length must be a whole number, or follow from the lengths of axes");
    }
    return *known;
  }

  std::optional<Extent> bound() {
    std::string_view ahead = rest_;
    if (next_word(ahead) != "none") {
      return size();
    }
    rest_ = ahead;
    return std::nullopt;
  }

  int operand() {
    const std::string_view text = word();
    const std::int64_t number = text.starts_with('%') ? parse_integer(text.substr(1)) : -1;
    if (number < 0 || number >= std::ssize(values_)) {
      throw UsageError(fmt::format("'{}' is no earlier step", shortened(text)));
    }
    return values_[number];
  }

  std::vector<int> operands() {
    std::vector<int> all = {operand()};
    while (has_more()) {
      all.push_back(operand());
    }
    return all;
  }

  [[nodiscard]] bool has_more() const { return !trimmed(rest_).empty(); }

  std::string_view word() {
    if (!has_more()) {
      throw UsageError("this step lacks an argument");
    }
    return next_word(rest_);
  }

  Graph graph_;
  Builder builder_{graph_};
  std::vector<int> values_;  ///< The node of each step.
  std::vector<std::string> names_;
  std::string place_ = "a formula";
  std::string_view rest_;
};

}  // namespace

Graph read_graph(std::string_view text) { return GraphReader().read(text); }

}  // namespace ulpfuzz::traced
