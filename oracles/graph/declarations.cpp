#include "oracles/graph/declarations.hpp"

#include <cctype>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "core/util/text.hpp"

namespace ulpfuzz::traced {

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
               (operand.indexing == Indexing::index || operand.indexing == Indexing::length)) {
      operand.sentinel = parse_integer(kinds.next());
    } else {
      throw UsageError("`or` adds one number to an index or a length, as in index(n) or -100");
    }
  }
  node.type = is_discrete(operand.content) ? Type::integer : Type::real;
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
    operand.classes = within.empty() ? std::nullopt : std::optional(extent_named(within, true));
  } else if (name == "positive" || name == "probability" || name == "mask" || name == "bool") {
    operand.content = name == "bool" ? Content::mask : parse_name<Content>("content", name);
  } else if (name == "i8" || name == "u8" || name == "i32" || name == "i64") {
    operand.content = is_discrete(operand.content) ? operand.content : Content::integer;
    operand.dtype_of = name;
  } else {
    operand.dtype_of = dtype(kind);
  }
}

int Declarations::input(Words& words, const std::string& place) {
  Declared input = operand(words, place);
  if (graph_.inputs.empty() && (is_discrete(input.content) || !input.dtype_of.empty())) {
    throw UsageError(
        "the first input has the case's dtype; put a mask or an input with a dtype of its own "
        "after it");
  }
  if (input.content == Content::index && !input.dtype_of.empty() && input.dtype_of.size() < 3) {
    throw UsageError("indices are i64 or i32; leave the dtype out for i64");
  }
  if (input.content == Content::index && !input.classes) {
    throw UsageError("say what the indices are below, as in index(n)");
  }
  return graph_.inputs.emplace_back(std::move(input)).node;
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
  constexpr std::array<std::string_view, 6> verbs = {"result",   "range", "step",
                                                     "combines", "depth", "remark"};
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
  const std::size_t star = text.find('*');
  const bool is_multiple = star != std::string_view::npos;
  if (is_multiple && std::isalpha(static_cast<unsigned char>(text.front())) != 0) {
    throw UsageError(fmt::format("only a number can multiply a dimension; make two axes of '{}'",
                                 shortened(text)));
  }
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
                    is_multiple ? fixed_length(text.substr(0, star)) : 1);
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
  output.dtype_of = builder_[last].kind == Kind::round ? builder_[last].dtype_of : "";
  while (words.has_more()) {
    read_kind(words.next(), output);
  }
  output.node = builder_.before_rounding(node, output.dtype_of);
  graph_.outputs.push_back(std::move(output));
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
  if (name != "compute" && is_integer(parse_dtype(name))) {
    throw UsageError(fmt::format(
        "{} holds integers; a formula rounds only to floats, so write the op as a reference",
        name));
  }
  return std::string(name == "compute" ? name : name_of(parse_dtype(name)));
}

}  // namespace ulpfuzz::traced
