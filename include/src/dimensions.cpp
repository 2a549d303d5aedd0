#include <algorithm>
#include <cctype>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/attributes.hpp>
#include <ulpfuzz/dimensions.hpp>
#include <ulpfuzz/errors.hpp>

namespace ulpfuzz {
namespace {

/// Calls `visit(operand, letter, extent)` for each named axis of the free operands.
template <class AnyCase, class Visit>
void for_each_named(AnyCase& test, const Signature& signature, Visit visit) {
  for_each_operand(test, signature, [&](auto& operand, const OperandSignature& rule) {
    for (int back = named_rank(rule); back > 0 && rule.shape == ShapeRule::free; --back) {
      visit(operand, rule.dimensions.end()[-back], operand.shape.end()[-back]);
    }
  });
}

/// Of the first operand that has the letter.
std::int64_t extent_named(const Case& test, const Signature& signature, char wanted) {
  std::int64_t found = -1;
  for_each_named(test, signature, [&](const Operand&, char letter, std::int64_t extent) {
    found = found < 0 && letter == wanted ? extent : found;
  });
  return found;
}

void set_named(Case& test, const Signature& signature, char wanted, std::int64_t value) {
  for_each_named(test, signature, [&](const Operand&, char letter, std::int64_t& extent) {
    extent = letter == wanted ? value : extent;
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

const OperandSignature& leading_rule(const Signature& signature) {
  const OperandSignature& output = signature.outputs.front();
  return output.shape == ShapeRule::free ? output : signature.inputs.front();
}

std::string letters_of(const Signature& signature) {
  std::string letters;
  for (const auto* rules : {&signature.inputs, &signature.outputs}) {
    for (const OperandSignature& rule : *rules) {
      for (const char letter : rule.dimensions) {
        if (rule.shape == ShapeRule::free && letter != '*' &&
            letters.find(letter) == letters.npos) {
          letters += letter;
        }
      }
    }
  }
  return letters;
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
                                   fmt::join(rule.dimensions, " "), rank_of(operand.shape)));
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
    shape[axis] = shape[axis] < 0 ? window_of(test).at(axis - 2).places() : extents[shape[axis]];
  }
  return shape;
}

void derive_shapes(Case& test, const Signature& signature) {
  for_each_operand(test, signature, [&](Operand& operand, const OperandSignature& rule) {
    if (rule.shape != ShapeRule::free) {
      operand.shape = derived_shape(test, signature, rule);
    }
    if (operand.name == test.in_place) {
      test.outputs.front().layout = operand.layout;
    }
  });
}

Shape implied_shape(const Case& test, const Signature& signature, const OperandSignature& rule) {
  const std::string& known = signature.inputs.front().dimensions;
  const Shape& first = test.inputs.front().shape;
  Shape shape = first;
  if (!broadcasts(rule)) {
    shape.resize(std::max(rank_of(first), named_rank(rule)), 1);
    shape.erase(shape.begin(), shape.end() - named_rank(rule));
  }
  for (int back = std::min(named_rank(rule), rank_of(shape)); back > 0; --back) {
    const std::size_t place = known.find(rule.dimensions.end()[-back]);
    if (place != std::string::npos && known.size() - place <= first.size()) {
      shape.end()[-back] = first[first.size() - (known.size() - place)];
    }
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
  for_each_named(test, signature, [&](const Operand& operand, char letter, std::int64_t extent) {
    if (const std::int64_t first = extent_named(test, signature, letter); extent != first) {
      throw UsageError(
          fmt::format("the dimension {} is {} in {}, but {} before it; make them equal", letter,
                      extent, operand.name, first));
    }
    if (extent == 0 && signature.needs_terms && letter != letters.front()) {
      throw UsageError(fmt::format("{} has no value where the dimension {} of {} is 0", test.op,
                                   letter, operand.name));
    }
  });
  if (signature.combination == Combination::attention && test.inputs.front().shape.back() > 1024) {
    throw UsageError("the head size is the last extent, and can be at most 1024");
  }
  validate_groups(test, signature);
  if (has_window(signature)) {
    validate_window(test, signature);
  }
}

}  // namespace ulpfuzz
