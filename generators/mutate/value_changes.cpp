#include "generators/mutate/value_changes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/case/dimensions.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/values/source.hpp"

namespace ulpfuzz {
namespace {

/// In standard deviations, where the pattern `normal` ends.
constexpr double end_of_bell = 4.6;

bool lists_its_values(const Values& values) {
  return values.pattern == Pattern::constant || values.pattern == Pattern::choice ||
         values.pattern == Pattern::list;
}

/// Calls `visit` with each value that a pattern spells out, as opposed to those it draws.
void for_each_literal(auto& values, const auto& visit) {
  if (lists_its_values(values)) {
    std::ranges::for_each(values.arguments, visit);
  } else if (values.pattern == Pattern::sparse) {
    visit(values.arguments[3]);
  }
  for (auto* patches : {&values.along, &values.at}) {
    for (auto& patch : *patches) {
      visit(patch.value);
    }
  }
}

/// The largest magnitude that a pattern around a centre draws, or 0 for any other pattern.
double reach_of(const Values& values) {
  const std::vector<double>& a = values.arguments;
  if (values.pattern == Pattern::normal) {
    return std::abs(a[0]) + end_of_bell * a[1];
  }
  const bool has_ends = values.pattern == Pattern::uniform || values.pattern == Pattern::integers;
  return has_ends ? std::max(std::abs(a[0]), std::abs(a[1])) : 0;
}

void map_values(Values& values, const FloatFormat& format, const ValueMap& map) {
  std::vector<double>& a = values.arguments;
  if (values.pattern == Pattern::bits) {  // It cannot be rescaled, unlike all finite values.
    values.pattern = Pattern::wide;
    a = {1.0 * format.min_exponent - format.fraction_bits, format.max_exponent - 1.0, 0};
  }
  if (const double reach = std::min(reach_of(values), format.largest); reach > 0) {
    const double factor = map(reach, format) / std::min(reach_of(values), 2 * format.largest);
    if (factor != 1 && std::isfinite(factor)) {
      values.pattern = values.pattern == Pattern::normal ? Pattern::normal : Pattern::uniform;
      a = {a[0] * factor, a[1] * factor};
    }
  } else if (values.pattern == Pattern::wide) {
    for (double* const exponent : {&a[0], &a[1]}) {
      // The middle of a binade stays within it when it is nudged.
      const double size = map(std::ldexp(1.4, static_cast<int>(*exponent)), format);
      *exponent = size > 0 && std::isfinite(size) ? std::ilogb(size) : *exponent;
    }
    a[1] = std::max(a[0], a[1]);
  }
  for_each_literal(values, [&](double& value) {
    const double stored = round_to(format, value);
    const double mapped = map(stored, format);
    value = mapped == stored ? value : mapped;
  });
}

double with_exponent_within(double value, int least, int most) {
  if (value == 0 || !std::isfinite(value)) {
    return value;
  }
  const int exponent = std::ilogb(value);
  return std::ldexp(value, std::clamp(exponent, least, most) - exponent);
}

/// Stands for NaN or an infinity. It is negative for -inf, which often masks.
double finite_stand_in(double value) {
  return std::isfinite(value) ? value : (value < 0 ? -4 : 0.5);
}

Values listed(const Case& test, const Operand& input, const std::vector<std::int64_t>& indices) {
  Values values{Pattern::list, std::vector<double>(indices.size())};
  if (is_integer(input.dtype)) {
    std::vector<std::int64_t> integers(indices.size());
    ValueSource(test, input).read(indices, integers.data());
    std::ranges::copy(integers, values.arguments.begin());
  } else {
    ValueSource(test, input).read(indices, values.arguments.data());
  }
  return values;
}

bool is_constant(const Values& values) {
  return values.pattern == Pattern::constant && values.along.empty() && values.at.empty();
}

/// Gives each place in `cut` the extent 1, and keeps the values at its coordinate in `start`.
std::optional<Case> slice(const Case& test, const Signature& signature, const Shape& cut,
                          const Shape& start, std::int64_t most_values) {
  Case part = test;
  for (const std::int64_t place : cut) {
    part = with_extent(std::move(part), signature, static_cast<int>(place), 1);
  }
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const Operand& whole = test.inputs[i];
    const Shape& shape = part.inputs[i].shape;
    if (is_constant(whole.values)) {
      continue;
    }
    if (element_count(shape) < 1 || element_count(shape) > most_values ||
        element_count(whole.shape) < 1) {
      return std::nullopt;
    }
    const Shape places = places_of(test, signature, signature.inputs[i], rank_of(shape));
    std::vector<std::int64_t> indices(element_count(shape));
    for (std::int64_t k = 0; k < std::ssize(indices); ++k) {
      const Shape within = coordinates_of(shape, k);
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        const bool is_cut = axis < rank_of(places) && std::ranges::count(cut, places[axis]) > 0;
        const std::int64_t first = is_cut ? start[places[axis]] * shape[axis] : 0;
        indices[k] =
            indices[k] * whole.shape[axis] + std::min(first + within[axis], whole.shape[axis] - 1);
      }
    }
    part.inputs[i].values = listed(test, whole, indices);
  }
  return part;
}

}  // namespace

Case with_mapped_values(Case test, const ValueMap& map) {
  for (Operand& input : test.inputs) {
    if (!is_integer(input.dtype)) {
      map_values(input.values, format_of(input.dtype), map);
    }
  }
  return test;
}

Case with_exponents_within(Case test, int least, int most) {
  return with_mapped_values(std::move(test), [&](double value, const FloatFormat& format) {
    return with_exponent_within(value, std::max(least, format.min_exponent), most);
  });
}

Case without_special_values(Case test) {
  return with_mapped_values(std::move(test), [](double value, const FloatFormat& /*format*/) {
    return finite_stand_in(value);
  });
}

Case with_finite_extremes(Case test, double power) {
  return with_mapped_values(std::move(test), [power](double value, const FloatFormat& format) {
    return std::isinf(value) ? std::copysign(std::pow(format.largest, power), value) : value;
  });
}

Case with_ordinary_values(const Case& test, const Signature& signature) {
  const auto ordinary = [](bool keeps_masks) {
    return [keeps_masks](double value, const FloatFormat& format) {
      return keeps_masks && std::isinf(value) && value < 0
                 ? value
                 : with_exponent_within(finite_stand_in(value),
                                        std::max(-ordinary_exponent, format.min_exponent),
                                        ordinary_exponent - 1);
    };
  };
  Case changed = with_mapped_values(test, ordinary(false));
  const std::size_t terms = signature.combined_input;
  Values masked = with_mapped_values(test, ordinary(true)).inputs[terms].values;
  bool has_masks = false;
  for_each_literal(masked, [&](double value) { has_masks = has_masks || std::isinf(value); });
  if (signature.combination == Combination::exponentials && has_masks &&
      line_length(test, test.inputs[terms]) > 1 && std::ssize(masked.along) < max_patches) {
    masked.along.push_back({-1, -1, 0});  // No line is then masked as a whole.
    changed.inputs[terms].values = masked;
  }
  return changed;
}

Case centred(Case test) {
  for (Operand& input : test.inputs) {
    Values& values = input.values;
    std::vector<double>& a = values.arguments;
    if (is_integer(input.dtype)) {
      continue;
    }
    if (values.pattern == Pattern::normal && std::abs(a[0]) > a[1]) {
      values = {Pattern::normal, {0, a[1]}};
    } else if (values.pattern != Pattern::normal && reach_of(values) > 0 && a[0] * a[1] > 0) {
      values = {Pattern::uniform, {(a[0] - a[1]) / 2, (a[1] - a[0]) / 2}};
    } else if (lists_its_values(values)) {
      const auto [low, high] = std::ranges::minmax(a);
      const double middle = low / 2 + high / 2;
      if (std::isfinite(middle) && (low > 0 || high < 0)) {
        for_each_literal(values, [&](double& value) { value -= middle; });
      }
    }
  }
  return test;
}

Magnitudes magnitudes_of(const Case& test) {
  Magnitudes sizes;
  with_mapped_values(test, [&](double value, const FloatFormat& /*format*/) {
    if (value != 0 && std::isfinite(value)) {
      sizes = {std::min(sizes.least, std::abs(value)), std::max(sizes.most, std::abs(value))};
    }
    return value;
  });
  return sizes;
}

bool draws_exponents(const Case& test) {
  return std::ranges::any_of(test.inputs, [](const Operand& input) {
    return !is_integer(input.dtype) &&
           (input.values.pattern == Pattern::wide || input.values.pattern == Pattern::bits);
  });
}

Case spelled_out(Case test, std::int64_t most_values) {
  for (Operand& input : test.inputs) {
    const std::int64_t count = element_count(input.shape);
    if (!is_integer(input.dtype) && !is_constant(input.values) && count > 0 &&
        count <= most_values) {
      std::vector<std::int64_t> indices(count);
      std::iota(indices.begin(), indices.end(), 0);
      input.values = listed(test, input, indices);
    }
  }
  return test;
}

std::vector<Case> slices_through(const Case& test, const Signature& signature, std::size_t output,
                                 const Shape& position, std::int64_t most_values) {
  const Shape extents = extents_of(test, signature);
  const Shape places = places_of(test, signature, signature.outputs[output], rank_of(position));
  Shape start(extents.size());
  Shape cut;
  for (int axis = 0; axis < std::min(rank_of(places), rank_of(position)); ++axis) {
    const std::int64_t place = places[axis];
    if (place >= 0 && place < rank_of(extents) && extents[place] > 1 &&
        std::ranges::count(test.axes, place) == 0) {
      start[place] = position[axis] * extents[place] / test.outputs[output].shape[axis];
      cut.push_back(place);
    }
  }
  std::vector<Case> slices;
  // The op may work along an axis of its output, most often the last.
  for (int kept = rank_of(cut); kept >= 0; --kept) {
    Shape others = cut;
    if (kept < rank_of(cut)) {
      others.erase(others.begin() + kept);
    }
    if (std::optional<Case> part = slice(test, signature, others, start, most_values)) {
      slices.push_back(std::move(*part));
    }
  }
  return slices;
}

}  // namespace ulpfuzz
