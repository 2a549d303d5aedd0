#include "oracles/traced/declarations.hpp"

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

std::int64_t fixed_length(std::string_view word) {
  const std::int64_t number = parse_integer(word);
  if (number < 1 || number > 4096) {
    throw UsageError(fmt::format("a fixed length must be from 1 to 4096, not {}", number));
  }
  return number;
}

int Declarations::input(Words& words, const std::string& place) {
  Declared input{.name = own_name(words.next()), .place = place};
  Node node{.kind = Kind::input, .index = static_cast<int>(graph_.inputs.size())};
  const std::vector<std::string_view> parts = split(std::exchange(words.rest, ""), ":");
  for (Words axes{parts.empty() ? "" : parts.front()}; axes.has_more();) {
    node.extents.push_back(extent_named(axes.next(), node.extents.empty()));
  }
  for (Words kinds{parts.size() > 1 ? parts[1] : ""}; kinds.has_more();) {
    if (const auto kind = kinds.next();
        kind == "positive" || kind == "probability" || kind == "mask") {
      input.content = parse_name<Content>("content", kind);
    } else {
      input.dtype_of = dtype(kind);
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

void Declarations::output(std::string_view name, int node, const std::string& place) {
  Declared output{.name = own_name(name), .node = node, .place = place};
  int last = output.node;
  while (builder_[last].kind >= Kind::arrange) {
    last = builder_[last].operands[0];
  }
  output.dtype_of = builder_[last].dtype_of;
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
      model != graph_.inputs.end() && model->content != Content::mask) {
    return model == graph_.inputs.begin() ? "" : model->name;
  }
  if (name != "compute" && is_integer(parse_dtype(name))) {
    throw UsageError(fmt::format("{} holds integers; a formula has only floats and masks", name));
  }
  return std::string(name == "compute" ? name : name_of(parse_dtype(name)));
}

}  // namespace ulpfuzz::traced
