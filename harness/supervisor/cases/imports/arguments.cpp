#include "harness/supervisor/cases/imports/arguments.hpp"

#include <algorithm>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

using Kind = Literal::Kind;

/// What PaddlePaddle/benchmark puts in place of an extent of -1.
constexpr std::int64_t unknown_extent = 16;

std::string shown(const std::string& name, const Literal& value) {
  return name + "=" + (value.kind == Kind::tensor ? "a tensor" : value.text);
}

/// Refuses a value past `max_size`, so that a sum of a few such values cannot overflow.
std::int64_t integer_of(const std::string& name, const Literal& value) {
  if (value.kind != Kind::number) {
    throw UsageError(shown(name, value) + ", where ulpfuzz needs a whole number");
  }
  const std::int64_t number = parse_integer(value.text);
  if (number > max_size || number < -max_size) {
    throw UsageError(name + " has " + value.text + ", which is past 2^48");
  }
  return number;
}

void flatten(const std::string& name, const Literal& value, Shape& numbers) {
  if (value.kind != Kind::list) {
    numbers.push_back(integer_of(name, value));
    return;
  }
  for (const Literal& item : value.items) {
    flatten(name, item, numbers);
  }
}

Dtype dtype_named(std::string_view name) {
  name.remove_prefix(name.starts_with("paddle.") ? name.find('.') + 1 : 0);
  // Paddle reads these two as NumPy does, not as C does.
  if (name == "int" || name == "float") {
    return name == "int" ? Dtype::i64 : Dtype::f64;
  }
  try {
    return parse_dtype(name);
  } catch (const UsageError&) {
    throw UsageError("ulpfuzz has no dtype " + std::string(name));
  }
}

/// The first name of a parameter such as `axis|dim`.
std::string_view first_name(std::string_view parameter) {
  return parameter.substr(0, parameter.find('|'));
}

/// The first name of the parameter that `keyword` is a name of, or else the keyword itself.
std::string_view resolve_alias(std::string_view keyword,
                               const std::vector<std::string_view>& parameters) {
  for (const std::string_view parameter : parameters) {
    if (std::ranges::count(split(parameter, "|"), keyword) > 0) {
      return first_name(parameter);
    }
  }
  return keyword;
}

}  // namespace

Arguments::Arguments(const PaddleCall& call, std::string_view parameters,
                     std::optional<Dtype> retyped)
    : is_benchmark_(call.is_benchmark),
      is_operator_(call.function.ends_with("__")),
      retyped_(retyped) {
  std::vector<std::string_view> names = split(parameters, " ");
  names.emplace_back("name");
  std::size_t position = 0;
  for (const Literal& argument : call.arguments) {
    if (argument.keyword.empty() && position == names.size()) {
      throw UsageError("it has more arguments than " + std::string(parameters) + " and name");
    }
    const std::string name(argument.keyword.empty() ? first_name(names[position++])
                                                    : resolve_alias(argument.keyword, names));
    if (!unread_.emplace(name, &argument).second) {
      throw UsageError(name + " is given twice");
    }
  }
  std::erase_if(unread_, [](const auto& entry) { return entry.second->kind == Kind::none; });
  ignore("name");
  ignore("use_cudnn");
}

Kind Arguments::kind_of(const std::string& name) const {
  const auto found = unread_.find(name);
  return found == unread_.end() ? Kind::none : found->second->kind;
}

bool Arguments::is_float(const std::string& name) const {
  return kind_of(name) == Kind::number &&
         unread_.at(name)->text.find_first_not_of("+-0123456789") != std::string::npos;
}

const Literal* Arguments::take(const std::string& name, Kind kind, std::string_view what) {
  const auto node = unread_.extract(name);
  if (node && node.mapped()->kind != kind) {
    throw UsageError(shown(name, *node.mapped()) + ", where ulpfuzz needs " + std::string(what));
  }
  return node ? node.mapped() : nullptr;
}

PaddleTensor Arguments::tensor(const std::string& name) {
  const Literal* const value = take(name, Kind::tensor, "a plain tensor");
  if (value == nullptr) {
    throw UsageError("it has no tensor " + name);
  }
  PaddleTensor result{dtype_named(value->text), {}};
  first_dtype_ = first_dtype_.value_or(result.dtype);
  result.dtype = result.dtype == first_dtype_ ? retyped_.value_or(result.dtype) : result.dtype;
  for (const Literal& item : value->items) {
    const std::int64_t extent = integer_of(name, item);
    if (extent < (is_benchmark_ ? -1 : 0)) {
      throw UsageError(name + " has the extent " + item.text);
    }
    result.shape.push_back(extent < 0 ? unknown_extent : extent);
  }
  return result;
}

std::optional<Dtype> Arguments::dtype(const std::string& name) {
  const Literal* const value = take(name, Kind::word, "a dtype");
  return value == nullptr ? std::nullopt : std::optional(dtype_named(value->text));
}

bool Arguments::flag(const std::string& name, bool usual) {
  if (kind_of(name) == Kind::number) {
    return number(name, 0) != 0;
  }
  const Literal* const value = take(name, Kind::flag, "True or False");
  return value == nullptr ? usual : value->text == "True";
}

double Arguments::number(const std::string& name, double usual) {
  const Literal* const value = take(name, Kind::number, "a number");
  return value == nullptr ? usual : parse_number(value->text);
}

std::int64_t Arguments::integer(const std::string& name, std::int64_t usual) {
  const Literal* const value = take(name, Kind::number, "a whole number");
  return value == nullptr ? usual : integer_of(name, *value);
}

Shape Arguments::integers(const std::string& name, const Shape& usual) {
  const auto node = unread_.extract(name);
  if (!node) {
    return usual;
  }
  Shape numbers;
  flatten(name, *node.mapped(), numbers);
  return numbers;
}

std::string Arguments::word(const std::string& name, const std::string& usual) {
  const Literal* const value = take(name, Kind::word, "a string");
  return value == nullptr ? usual : lower_case(value->text);
}

void Arguments::require_off(const std::string& name) {
  if (flag(name, false)) {
    throw UsageError("ulpfuzz has no equivalent of " + name + "=True");
  }
}

void Arguments::finish() const {
  if (!unread_.empty()) {
    const auto& [name, value] = *unread_.begin();
    throw UsageError("ulpfuzz has no equivalent of " + shown(name, *value));
  }
}

}  // namespace ulpfuzz
