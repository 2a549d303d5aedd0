#include "core/case/dimensions.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/attributes.hpp"
#include "core/case/products.hpp"
#include "core/util/errors.hpp"

namespace ulpfuzz {
namespace {

constexpr char constant_letter = '1';

/// Calls `visit(operand, letter, extent, factor)` for each named axis of the free operands.
template <class AnyCase, class Visit>
void for_each_named(AnyCase& test, const Signature& signature, Visit visit) {
  for_each_operand(test, signature, [&](auto& operand, const OperandSignature& rule) {
    for (int back = named_rank(rule); back > 0 && rule.shape == ShapeRule::free; --back) {
      visit(operand, rule.dimensions.end()[-back], operand.shape.end()[-back],
            factor_of(rule, back));
    }
  });
}

std::string name_of_axis(const Signature& signature, char letter, std::int64_t factor) {
  if (letter == constant_letter) {
    return std::to_string(factor);
  }
  const std::vector<std::string>& names = signature.dimension_names;
  const std::string name = names.empty() ? std::string{letter} : names.at(letter - 'a');
  return factor == 1 ? name : fmt::format("{}*{}", factor, name);
}

void validate_leading_axes(const Case& test, const Signature& signature) {
  const Shape common = common_shape(test, signature);
  for_each_operand(test, signature, [&](const Operand& operand, const OperandSignature& rule) {
    if (rule.shape == ShapeRule::free && broadcasts(rule) &&
        Shape(operand.shape.begin(), operand.shape.end() - named_rank(rule)) != common) {
      throw UsageError(fmt::format("the leading axes of {} must be {}, as in the other operands",
                                   operand.name, to_string(common)));
    }
  });
}

/// The capital among the letters, or 0.
char grouped_letter(const Signature& signature) {
  const std::string letters = letters_of(signature);
  const auto found = std::ranges::find_if(letters, [](char c) { return std::isupper(c) != 0; });
  return found == letters.end() ? '\0' : *found;
}

char namesake(char grouped) { return static_cast<char>(std::tolower(grouped)); }

/// Groups divide the first extent of the operand that has the grouped dimension, too.
char filters_letter(const Signature& signature) { return signature.inputs[1].dimensions.front(); }

void regroup(Case& test, const Signature& signature, char changed) {
  const char part = grouped_letter(signature);
  if (part == '\0') {
    return;
  }
  const auto extent = [&](char letter) { return extent_named(test, signature, letter); };
  const char whole = namesake(part);
  Attribute* const groups = find_attribute(test, signature, AttributeKind::groups);
  if (groups == nullptr) {
    set_named(test, signature, part, std::max(std::min(extent(part), extent(whole)), 1L));
    set_named(test, signature, whole, extent(whole) / extent(part) * extent(part));
    return;
  }
  const char filters = filters_letter(signature);
  std::int64_t& count = groups->integers.front();
  count = std::max(std::min({count, extent(whole), extent(filters)}), 1L);
  if (changed != part) {
    set_named(test, signature, part, extent(whole) / count);
  }
  set_named(test, signature, whole, extent(part) * count);
  set_named(test, signature, filters, extent(filters) / count * count);
}

const Shape& permutation_of(const Case& test, const Signature& signature, int rank) {
  const Attribute& order = *find_attribute(test, signature, AttributeKind::permutation);
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order.integers, axes)) {
    throw UsageError(fmt::format("{} must name each of the {} axes once", order.name, rank));
  }
  return order.integers;
}

void validate_groups(const Case& test, const Signature& signature) {
  const char part = grouped_letter(signature);
  if (part == '\0') {
    return;
  }
  const std::string& name = test.inputs[1].name;
  const std::int64_t size = extent_named(test, signature, part);
  const std::int64_t whole = extent_named(test, signature, namesake(part));
  const Attribute* const groups = find_attribute(test, signature, AttributeKind::groups);
  if (groups == nullptr && whole % size != 0) {
    throw UsageError(fmt::format("axis 1 of {} is {}; make it a divisor of {}", name, size, whole));
  }
  if (const std::int64_t count = groups == nullptr ? 0 : groups->integers.front();
      count > 0 &&
      (checked_product(size, count) != whole || test.inputs[1].shape[0] % count != 0)) {
    throw UsageError(
        fmt::format("with groups={0}, axis 0 of {1} must be a multiple of {0}, and its axis 1 must "
                    "be {2} / {0}",
                    count, name, whole));
  }
}

void validate_window(const Case& test, const Signature& signature) {
  const bool pools = find_attribute(test, signature, AttributeKind::kernel) != nullptr;
  const auto window = window_of(test);
  checked_product(window[0].kernel, window[1].kernel);
  for (const WindowAxis& axis : window) {
    if (pools && axis.padding > axis.kernel / 2) {
      throw UsageError("padding can be at most half of the kernel");
    }
    if (axis.places() == 0) {
      throw UsageError(
          fmt::format("a window of {} does not fit an extent of {}; enlarge that, or the padding",
                      axis.reach(), axis.extent));
    }
  }
}

}  // namespace

std::int64_t extent_named(const Case& test, const Signature& signature, char wanted) {
  std::int64_t found = wanted == constant_letter ? 1 : -1;
  for_each_named(test, signature, [&](const Operand&, char letter, auto extent, auto factor) {
    found = found < 0 && letter == wanted ? extent / factor : found;
  });
  return found;
}

void set_named(Case& test, const Signature& signature, char wanted, std::int64_t value) {
  for_each_named(test, signature, [&](const Operand&, char letter, auto& extent, auto factor) {
    extent = letter == wanted ? checked_product(value, factor) : extent;
  });
}

const OperandSignature& leading_rule(const Signature& signature) {
  const OperandSignature& output = signature.outputs.front();
  return output.shape == ShapeRule::free ? output : signature.inputs.front();
}

Shape uniform_shape(const OperandSignature& rule, int rank, std::int64_t extent) {
  Shape shape(rank, extent);
  for (int back = std::min(named_rank(rule), rank); back > 0; --back) {
    const bool is_constant = rule.dimensions.end()[-back] == constant_letter;
    shape.end()[-back] = (is_constant ? 1 : extent) * factor_of(rule, back);
  }
  return shape;
}

std::vector<std::string> axis_names(const Signature& signature, const OperandSignature& rule) {
  std::vector<std::string> names(broadcasts(rule) ? 1 : 0, "*");
  for (int back = named_rank(rule); back > 0; --back) {
    names.push_back(name_of_axis(signature, rule.dimensions.end()[-back], factor_of(rule, back)));
  }
  for (const AxisFactor& one : rule.computed) {
    std::string term = one.letter == '*' ? "..." : name_of_axis(signature, one.letter, 1);
    term = one.offset == 0 ? term : fmt::format("({}{:+})", term, one.offset);
    term = one.divisor == 1 ? term : fmt::format("({}//{})", term, one.divisor);
    term = one.times == 1 ? term : fmt::format("{}*{}", one.times, term);
    term = one.plus == 0 ? term : fmt::format("({}{:+})", term, one.plus);
    std::string& name = names.at(one.axis);
    name = name == "1" ? term : fmt::format("{}*{}", name, term);
  }
  return names;
}

std::string letters_of(const Signature& signature) {
  std::string letters;
  for (const auto* rules : {&signature.inputs, &signature.outputs}) {
    for (const OperandSignature& rule : *rules) {
      for (const char letter : rule.dimensions) {
        if (rule.shape == ShapeRule::free && letter != '*' && letter != constant_letter &&
            letters.find(letter) == letters.npos) {
          letters += letter;
        }
      }
    }
  }
  return letters;
}

bool has_named_axes(const Signature& signature) {
  return named_rank(leading_rule(signature)) > 0 || !letters_of(signature).empty();
}

double size_in(const Case& test, const Signature& signature, const StepSize& size) {
  const std::int64_t line = test.axes.empty() ? 1 : line_length(test, test.inputs.front());
  double product = size.factor;
  for (const char letter : size.letters) {
    product *= static_cast<double>(
        letter == '*' ? element_count(common_shape(test, signature)) / std::max(line, 1L)
                      : (test.axes.empty() ? extent_named(test, signature, letter) : line));
  }
  return product;
}

Shape common_shape(const Case& test, const Signature& signature) {
  Shape common;
  for_each_operand(test, signature, [&](const Operand& operand, const OperandSignature& rule) {
    if (rule.shape != ShapeRule::free) {
      return;
    }
    const int spare = rank_of(operand.shape) - named_rank(rule);
    if (spare < 0 || (spare > 0 && !broadcasts(rule))) {
      throw UsageError(fmt::format("{} of {} needs {}{} axes ({}), but has {}", operand.name,
                                   test.op, broadcasts(rule) ? "at least " : "", named_rank(rule),
                                   fmt::join(axis_names(signature, rule), " "),
                                   rank_of(operand.shape)));
    }
    common = broadcast(common, {operand.shape.begin(), operand.shape.begin() + spare});
  });
  return common;
}

Shape extents_of(const Case& test, const Signature& signature) {
  Shape extents = common_shape(test, signature);
  for (const char letter : letters_of(signature)) {
    extents.push_back(extent_named(test, signature, letter));
  }
  return extents;
}

Shape places_of(const Case& test, const Signature& signature, const OperandSignature& rule,
                int rank) {
  const int common = rank_of(common_shape(test, signature));
  const int spare = rule.shape == ShapeRule::free ? rank - named_rank(rule) : common;
  Shape places(broadcasts(rule) ? spare : 0);
  std::iota(places.begin(), places.end(), common - spare);
  const auto is_axis = [&](std::int64_t place) { return std::ranges::count(test.axes, place) > 0; };
  if (rule.shape == ShapeRule::reduced) {
    std::erase_if(places, is_axis);
  } else if (rule.shape == ShapeRule::last) {
    std::erase_if(places, [common](std::int64_t place) { return place < common - 1; });
  } else if (rule.shape == ShapeRule::permuted) {
    places = permutation_of(test, signature, common);
  } else if (rule.shape == ShapeRule::gathered) {
    std::ranges::replace_if(places, is_axis, common);
  }
  for (int back = named_rank(rule); back > 0; --back) {
    const std::size_t place = letters_of(signature).find(rule.dimensions.end()[-back]);
    places.push_back(place == std::string::npos ? -1 : common + static_cast<std::int64_t>(place));
  }
  return places;
}

Shape derived_shape(const Case& test, const Signature& signature, const OperandSignature& rule) {
  const Shape extents = extents_of(test, signature);
  Shape shape = places_of(test, signature, rule, 0);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const bool counts_windows = shape[axis] < 0 && rule.shape == ShapeRule::windowed;
    shape[axis] = counts_windows ? window_of(test).at(axis - 2).places()
                                 : (shape[axis] < 0 ? 1 : extents[shape[axis]]);
  }
  for (int back = rank_of(rule.factors); back > 0; --back) {
    shape.end()[-back] = checked_product(shape.end()[-back], factor_of(rule, back));
  }
  const int spare = broadcasts(rule) ? rank_of(shape) - named_rank(rule) - 1 : 0;
  for (const AxisFactor& one : rule.computed) {
    const auto length = std::llround(size_in(test, signature, {1, {one.letter}}));
    const std::int64_t steps = std::max<std::int64_t>(length + one.offset, 0) / one.divisor;
    std::int64_t& extent = shape.at(spare + one.axis);
    extent = checked_product(extent, std::max(checked_product(steps, one.times) + one.plus, 1L));
  }
  return shape;
}

void derive_shapes(Case& test, const Signature& signature) {
  for_each_operand(test, signature, [&](Operand& operand, const OperandSignature& rule) {
    if (rule.shape != ShapeRule::free) {
      operand.shape = derived_shape(test, signature, rule);
    }
    if (rule.classes.factor > 0) {
      operand.classes = std::llround(size_in(test, signature, rule.classes));
      operand.least_index = rule.indexing == Indexing::length ? 1 : 0;
    }
    if (operand.name == test.in_place) {
      test.outputs.front().layout = operand.layout;
    }
  });
}

Shape implied_shape(const Case& test, const Signature& signature, const OperandSignature& rule) {
  const OperandSignature& leading = signature.inputs.front();
  const std::string& known = leading.dimensions;
  const Shape& first = test.inputs.front().shape;
  Shape shape = first;
  if (!broadcasts(rule) || signature.strict_axes) {
    shape.resize(std::max(rank_of(first), named_rank(rule)), 1);
    shape.erase(shape.begin(), shape.end() - named_rank(rule));
  }
  if (broadcasts(rule) && signature.strict_axes) {
    const int spare = std::max(rank_of(first) - named_rank(leading), 0);
    shape.insert(shape.begin(), first.begin(), first.begin() + spare);
  }
  for (int back = std::min(named_rank(rule), rank_of(shape)); back > 0; --back) {
    const char letter = rule.dimensions.end()[-back];
    const std::size_t place = known.find(letter);
    const int known_back = static_cast<int>(known.size() - place);
    std::int64_t& extent = shape.end()[-back];
    if (letter == constant_letter) {
      extent = 1;
    } else if (place != std::string::npos && known_back <= rank_of(first)) {
      extent = first.end()[-known_back] / factor_of(leading, known_back);
    }
    extent = checked_product(extent, factor_of(rule, back));
  }
  return shape;
}

void set_extent(Case& test, const Signature& signature, int place, std::int64_t extent) {
  const Shape extents = extents_of(test, signature);
  const Shape first = test.inputs.front().shape;
  for_each_operand(test, signature, [&](Operand& operand, const OperandSignature& rule) {
    // The common shape is out of step between operands, so only its rank is relied on.
    const int common = rank_of(extents) - static_cast<int>(letters_of(signature).size());
    const int own = place - common + rank_of(operand.shape) - named_rank(rule);
    if (rule.shape == ShapeRule::free && broadcasts(rule) && place < common && own >= 0 &&
        operand.shape[own] == extents[place]) {
      operand.shape[own] = extent;
    }
  });
  const std::string letters = letters_of(signature);
  if (const std::int64_t back = std::ssize(extents) - place; back <= std::ssize(letters)) {
    set_named(test, signature, letters.end()[-back], extent);
    regroup(test, signature, letters.end()[-back]);
  }
  const std::int64_t named = place + std::ssize(letters) - std::ssize(extents);
  fit_products(test, signature, named < 0 ? '*' : letters[named]);
  if (Attribute* const scale = find_attribute(test, signature, AttributeKind::scale)) {
    const AttributeSignature rule{scale->name, AttributeKind::scale};
    if (*scale == default_attribute(rule, first)) {
      *scale = default_attribute(rule, test.inputs.front().shape);
    }
  }
  derive_shapes(test, signature);
}

void validate_dimensions(const Case& test, const Signature& signature) {
  const std::string letters = letters_of(signature);
  for_each_named(
      test, signature, [&](const Operand& operand, char letter, auto extent, auto factor) {
        const std::int64_t first = extent_named(test, signature, letter);
        const auto name = [&] { return name_of_axis(signature, letter, factor); };
        if (extent % factor != 0 || (letter == constant_letter && extent != factor)) {
          throw UsageError(fmt::format("the axis {} of {} is {}; make it {}{}", name(),
                                       operand.name, extent,
                                       letter == constant_letter ? "" : "a multiple of ", factor));
        }
        if (extent / factor != first) {
          throw UsageError(
              fmt::format("the dimension {} is {} in {}, but {} before it; make them equal", name(),
                          extent, operand.name, checked_product(first, factor)));
        }
        if (extent == 0 && signature.needs_terms &&
            (signature.strict_axes || letter != letters[0])) {
          throw UsageError(fmt::format("{} has no value where the dimension {} of {} is 0", test.op,
                                       name(), operand.name));
        }
      });
  if (signature.strict_axes) {
    validate_leading_axes(test, signature);
  }
  if (signature.combination == Combination::attention && test.inputs.front().shape.back() > 1024) {
    throw UsageError("the head size is the last extent, and can be at most 1024");
  }
  validate_groups(test, signature);
  if (has_window(signature)) {
    validate_window(test, signature);
  }
}

}  // namespace ulpfuzz
