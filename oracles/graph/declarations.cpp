#include "oracles/graph/declarations.hpp"

#include <cctype>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "oracles/graph/choices.hpp"

namespace ulpfuzz::traced {
namespace {

constexpr std::array<std::string_view, 4> integer_names = {"i8", "u8", "i32", "i64"};

/// Whether a node holds what an argmax or an argsort gave, perhaps sorted or gathered.
bool gives_positions(const Graph& graph, int number) {
  const Node& node = graph.nodes[number];
  if (is_move(node.kind) || node.kind == Kind::sort || node.kind == Kind::gather) {
    return gives_positions(graph, node.operands.back());
  }
  return node.kind == Kind::argsort || (node.kind == Kind::reduce && node.fold == Fold::argmax);
}

}  // namespace

std::string checked_name(std::string_view kind, std::string_view word) {
  if (word.empty() || word.size() > 64 || std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
    throw UsageError(fmt::format("'{}' cannot name {}; use lower-case letters, digits and _",
                                 shortened(word), kind));
  }
  return std::string(word);
}

std::int64_t fixed_length(std::string_view word, std::int64_t least) {
  const std::int64_t number = parse_integer(word);
  if (number < least || number > max_size) {
    throw UsageError(fmt::format("a fixed length must be from {} to 2^48, not {}", least, number));
  }
  return number;
}

void Declarations::find_pairs(std::string_view text) {
  constexpr std::string_view coding = name_of(Coding::f4e2m1);
  for (std::size_t at = text.find(coding); at != text.npos; at = text.find(coding, at + 1)) {
    const std::size_t start = text.rfind('\n', at) + 1;
    const std::vector<std::string_view> parts = split(text.substr(start, at - start), ":");
    if (parts.size() == 2 && trimmed(parts.front()).starts_with("input ")) {
      const std::vector<std::string_view> axis =
          split(split(trimmed(parts.front()), " ").back(), "*");
      if (axis.size() == 1 ||
          (!axis.empty() && axis.front().find_last_of("02468") != axis.front().size() - 1)) {
        in_pairs_.push_back(axis.empty() ? "" : lower_case(axis.back()));
      }
    }
  }
}

Declared Declarations::operand(Words& words, const std::string& place) {
  Declared operand{.name = own_name(words.next()), .place = place};
  Node node{.kind = Kind::input, .index = static_cast<int>(graph_.inputs.size())};
  const std::vector<std::string_view> parts = split(std::exchange(words.rest, ""), ":");
  if (parts.size() > 2) {
    throw UsageError("write an operand as \"... n\" or \"... n: positive f32\"");
  }
  for (Words axes{parts.empty() ? "" : parts.front()}; axes.has_more();) {
    const std::string_view axis = axes.next();
    node.extents.push_back(axis.ends_with('}')
                               ? computed_extent(axis, node.rank(), operand.computed)
                               : extent_named(axis, node.extents.empty()));
  }
  if (node.rank() > max_rank) {
    throw UsageError(fmt::format("this has {} axes; the most is {}", node.rank(), max_rank));
  }
  for (Words kinds{parts.size() > 1 ? parts[1] : ""}; kinds.has_more();) {
    if (const std::string_view kind = kinds.next(); kind != "or") {
      read_kind(kind, operand);
    } else if (operand.content == Content::index && kinds.has_more() &&
               operand.indexing != Indexing::offsets) {
      operand.sentinel = parse_integer(kinds.next());
    } else {
      throw UsageError("`or` adds one number to indices or lengths, as in index(n) or -100");
    }
  }
  node.type = operand.content == Content::mask
                  ? Type::boolean
                  : (is_discrete(operand.content) ? Type::integer : Type::real);
  if (operand.coding == Coding::f4e2m1) {
    const std::optional<Extent> bytes =
        node.rank() == 0 ? std::nullopt : node.extents.back().over(2);
    if (!bytes || bytes->times(2) != node.extents.back()) {
      throw UsageError("two f4e2m1 lie in a byte, so the last axis needs a name or an even length");
    }
    node.extents.back() = *bytes;
  }
  operand.node = builder_.append(std::move(node));
  return operand;
}

void Declarations::read_kind(std::string_view kind, Declared& operand) {
  const std::size_t open = kind.ends_with(')') ? kind.find('(') : std::string_view::npos;
  const std::string_view name = kind.substr(0, open);
  const std::string_view within = name == kind ? "" : kind.substr(open + 1, kind.size() - open - 2);
  if (name == "fan_in") {
    for (const std::string_view one : split(within, ",")) {
      operand.fan_in.push_back(extent_named(one, true));
    }
  } else if (name == "view") {
    operand.view_of = within;
  } else if (std::ranges::count(names_of(Indexing{}), name) > 0) {
    operand.indexing = parse_name<Indexing>("kind of indices", name);
    operand.content = Content::index;
    for (const std::string_view factor : split(within, "*")) {
      operand.classes.push_back(extent_named(factor, true));
    }
  } else if (kind.find_first_of("()") != std::string_view::npos) {
    throw UsageError(fmt::format(
        "cannot read '{}'; write index(n), distinct(n), length(n) or offsets(n)", kind));
  } else if (name == "positive" || name == "probability" || name == "mask" || name == "bool") {
    operand.content = name == "bool" ? Content::mask : parse_name<Content>("content", name);
  } else if (coding_named(name) != Coding::none) {
    operand.content = Content::integer;
    operand.coding = coding_named(name);
    operand.dtype_of = name;
  } else {
    operand.dtype_of = dtype(kind);
    if (std::ranges::count(integer_names, operand.dtype_of) > 0 && !is_discrete(operand.content)) {
      operand.content = Content::integer;
    }
  }
}

int Declarations::input(Words& words, const std::string& place) {
  Declared input = operand(words, place);
  const auto has_own_dtype = [](const Declared& one) {
    return is_discrete(one.content) || !one.dtype_of.empty();
  };
  const Declared& first = graph_.inputs.empty() ? input : graph_.inputs.front();
  if (graph_.inputs.empty() && input.content == Content::index && input.dtype_of.empty()) {
    input.dtype_of = "i64";
  }
  if (first.content == Content::mask || first.dtype_of == "compute" ||
      (has_own_dtype(first) && !has_own_dtype(input))) {
    throw UsageError(
        "the first input has the case's dtype; put a mask or an input with a dtype of its own "
        "after it");
  }
  if (input.content == Content::index && !input.dtype_of.empty() && input.dtype_of != "i32" &&
      input.dtype_of != "i64") {
    throw UsageError("indices are i64 or i32; leave the dtype out for i64");
  }
  if (input.content == Content::index && input.classes.empty()) {
    throw UsageError("say what the indices are below, as in index(n)");
  }
  graph_.inputs.push_back(input);
  return builder_.unpack(input.node, input.coding);
}

char Declarations::letter_named(std::string_view text) {
  return letter_of(extent_named(text, true).symbol().value_or(unit_symbol));
}

Extent Declarations::computed_extent(std::string_view text, int axis,
                                     std::vector<AxisFactor>& factors) {
  const std::vector<std::string_view> parts = split(text.substr(0, text.size() - 1), "*{");
  for (std::string_view part : std::span(parts).subspan(1)) {
    part.remove_suffix(part.ends_with('}') ? 1 : 0);
    const std::size_t comma = std::min(part.find(','), part.size() - 1);
    const Shape numbers = parse_integer_list(part.substr(comma + 1));
    if (numbers.size() != 4 || numbers[1] < 1) {
      throw UsageError("write a factor of an axis as {DIMENSION,OFFSET,DIVISOR,TIMES,PLUS}");
    }
    factors.push_back({axis, letter_named(part.substr(0, comma)), numbers[0], numbers[1],
                       numbers[2], numbers[3]});
  }
  return Extent::constant(fixed_length(parts.front()));
}

bool Declarations::read_outline(std::string_view verb, Words& words, const std::string& place) {
  constexpr std::array<std::string_view, 7> verbs = {"result", "range",  "step", "combines",
                                                     "depth",  "remark", "ties"};
  if (std::ranges::count(verbs, verb) == 0) {
    return false;
  }
  Outline& outline = outline_ ? *outline_ : outline_.emplace();
  if (verb == "result") {
    graph_.outputs.push_back(operand(words, place));
  } else if (verb == "range") {
    outline.ranges.push_back(
        {letter_named(words.next()), fixed_length(words.next()), fixed_length(words.next())});
  } else if (verb == "step") {
    StepSize& step = outline.steps.emplace_back(StepSize{parse_number(words.next())});
    while (words.has_more()) {
      step.letters += letter_named(words.next());
    }
  } else if (verb == "combines") {
    outline.combination = parse_name<Combination>("combination", words.next());
    outline.summed =
        words.has_more() ? std::optional(extent_named(words.next(), true)) : std::nullopt;
  } else if (verb == "ties") {
    outline.has_ties = true;
  } else if (verb == "remark") {
    outline.remark = trimmed(std::exchange(words.rest, ""));
  } else {
    outline.depth = parse_number(words.next());
  }
  return true;
}

int Declarations::choice(Words& words) {
  AttributeSignature attribute{own_name(words.next()), AttributeKind::choice};
  do {
    attribute.words.emplace_back(words.next());
  } while (words.has_more());
  graph_.attributes.push_back(std::move(attribute));
  return builder_.constant(0);
}

Extent Declarations::extent_named(std::string_view text, bool is_first) {
  if (text == "...") {
    return Extent::of(is_first ? leading_symbol : trailing_symbol);
  }
  if (text.find_first_not_of("0123456789") == std::string_view::npos) {
    return Extent::constant(fixed_length(text));
  }
  // A product of names is one dimension, which the signature keeps in step with its factors.
  std::int64_t multiple = 1;
  std::string name;
  for (const std::string_view factor : split(text, "*")) {
    if (!factor.empty() && factor.find_first_not_of("0123456789") == std::string_view::npos) {
      multiple = checked_product(multiple, fixed_length(factor));
    } else {
      name += (name.empty() ? "" : "*") + checked_name("a dimension", lower_case(factor));
    }
  }
  if (name.empty()) {
    return Extent::constant(multiple);
  }
  if (std::ranges::count(in_pairs_, name) > 0) {
    name += pairs_suffix;
    multiple = checked_product(multiple, 2);
  }
  std::vector<std::string>& known = graph_.dimensions;
  const std::int64_t number = std::ranges::find(known, name) - known.begin();
  if (number == most_dimensions) {
    throw UsageError(fmt::format("an op can have at most {} dimensions", most_dimensions));
  }
  if (number == std::ssize(known)) {
    known.push_back(name);
  }
  return Extent::of(first_named_symbol + static_cast<int>(number), multiple);
}

int Declarations::attribute(Words& words) {
  AttributeSignature attribute{own_name(words.next()), AttributeKind::number};
  do {
    attribute.choices.push_back(parse_number(words.next()));
    if (!std::isfinite(attribute.choices.back())) {
      throw UsageError(fmt::format("{} needs finite values", attribute.name));
    }
  } while (words.has_more());
  // Cases then include variances near it.
  if ((attribute.name == "eps" || attribute.name == "epsilon") &&
      std::ranges::all_of(attribute.choices, [](double e) { return e >= 0x1p-100 && e <= 1; })) {
    attribute.kind = AttributeKind::epsilon;
  }
  graph_.attributes.push_back(std::move(attribute));
  return builder_.append(
      {.kind = Kind::attribute, .index = static_cast<int>(graph_.attributes.size()) - 1});
}

void Declarations::output(std::string_view name, int node, Words& words, const std::string& place) {
  Declared output{.name = own_name(name), .place = place};
  int last = node;
  while (is_move(builder_[last].kind)) {
    last = builder_[last].operands[0];
  }
  const Node& result = builder_[last];
  if (words.has_more()) {
    while (words.has_more()) {
      read_kind(words.next(), output);
    }
  } else if (result.kind == Kind::wrap ||
             (result.kind == Kind::round && coding_named(result.dtype_of) != Coding::none)) {
    read_kind(result.dtype_of, output);
  } else if (result.kind == Kind::round) {
    output.dtype_of = result.dtype_of;
  } else if (gives_positions(graph_, last)) {
    output.content = Content::index;
  } else if (result.kind == Kind::bits) {
    throw UsageError("say which integers this output holds, as in .astype(\"u8\")");
  }
  output.node = node;
  output.is_rounded = result.kind == Kind::round && result.dtype_of == output.dtype_of;
  if (output.coding == Coding::f4e2m1) {
    builder_.pack(node, output.coding);  // It checks the last axis.
  }
  graph_.outputs.push_back(std::move(output));
}

void Declarations::finish_outputs() {
  for (int number = 0; number < std::ssize(graph_.outputs); ++number) {
    Declared& output = graph_.outputs[number];
    if (output.coding == Coding::none) {
      const bool is_same = output.following == output.node;
      output.node = builder_.before_rounding(output.node, output.dtype_of);
      output.following =
          is_same ? output.node : builder_.before_rounding(output.following, output.dtype_of);
      continue;
    }
    // Each value is judged alone, whatever shares its byte.
    const int stored = stored_values(builder_, number, output.following);
    const int accepted =
        builder_.pointwise({.kind = Kind::accept, .operands = {output.following, stored}});
    output.following = builder_.pack(accepted, output.coding);
    output.node = builder_.pack(output.node, output.coding);
  }
}

std::string Declarations::own_name(std::string_view word) {
  constexpr std::array<std::string_view, 13> keys = {
      "axis", "seed",  "inplace", "variant", "dtype",  "values", "along",
      "at",   "order", "step",    "pad",     "offset", "compute"};
  const std::string name = checked_name("an operand or an attribute", word);
  const auto dtypes = names_of(Dtype{});
  if (std::ranges::count(keys, name) + std::ranges::count(dtypes, name) > 0) {
    throw UsageError(fmt::format("{} has a meaning in case lines; choose another name", name));
  }
  if (std::ranges::count(names_, name) > 0) {
    throw UsageError(fmt::format("{} is named twice; choose another name for one", name));
  }
  return names_.emplace_back(name);
}

std::string Declarations::dtype(std::string_view name) const {
  if (const auto model = std::ranges::find(graph_.inputs, name, &Declared::name);
      model != graph_.inputs.end() && !is_discrete(model->content)) {
    return model == graph_.inputs.begin() ? "" : model->name;
  }
  if (coding_named(name) != Coding::none) {
    return std::string(name);
  }
  return std::string(name == "compute" ? name : name_of(parse_dtype(name)));
}

}  // namespace ulpfuzz::traced
