#include "generators/cases/combinations.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <ulpfuzz/float_format.hpp>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "generators/cases/aimed_extents.hpp"
#include "generators/cases/layouts.hpp"
#include "generators/cases/line_patterns.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

/// The longest line of each size class: within a vector, a block, and a block's registers. Aimed
/// cases stop at the last number, although its class has no end.
constexpr std::array<std::int64_t, 4> size_ends = {8, 256, 4096, 20000};

/// The last four fill a line.
enum PatternClass : int {
  ordinary,
  tiny,
  huge,
  tied,
  one_special,
  nans,
  infinities,
  masked,
  zeros
};
constexpr int pattern_count = 9;
constexpr std::array<double, 4> fillers = {std::numeric_limits<double>::quiet_NaN(),
                                           std::numeric_limits<double>::infinity(),
                                           -std::numeric_limits<double>::infinity(), 0};

enum LayoutClass : int { contiguous, permuted, stepped, misaligned, in_place };
constexpr int layout_count = 5;
constexpr int size_count = size_ends.size();

std::array<int, 3> pairs_of(int size, int pattern, int layout) {
  const auto pair = [](int first, int one, int other, int others) {
    return one < 0 || other < 0 ? -1 : first + one * others + other;
  };
  return {pair(0, size, pattern, pattern_count),
          pair(size_count * pattern_count, size, layout, layout_count),
          pair(size_count * (pattern_count + layout_count), pattern, layout, layout_count)};
}
constexpr int pair_count =
    size_count * (pattern_count + layout_count) + pattern_count * layout_count;

int size_class(std::int64_t extent) {
  return static_cast<int>(std::ranges::count_if(size_ends.begin(), size_ends.end() - 1,
                                                [=](std::int64_t end) { return extent > end; }));
}

int size_class(const Case& test, const Signature& signature) {
  const int place = place_of_lines(test, signature);
  return place < 0 ? -1 : size_class(extents_of(test, signature)[place]);
}

int layout_class(const Case& test) {
  const Layout& layout = test.inputs.front().layout;
  if (!test.in_place.empty()) {
    return in_place;
  }
  if (layout.offset != 0) {
    return misaligned;
  }
  return !layout.order.empty() ? permuted : (is_strided(layout) ? stepped : contiguous);
}

/// -1 for values that are of no class.
int pattern_class(const Case& test, const Operand& input) {
  const Values& values = input.values;
  const auto filled_with = [](double value) {
    const auto found = std::ranges::find_if(fillers, [=](double one) {
      return one == value || (std::isnan(one) && std::isnan(value));
    });
    return found == fillers.end() ? -1 : nans + static_cast<int>(found - fillers.begin());
  };
  if (values.at.size() + values.along.size() == 1) {
    const Patch& patch = values.at.empty() ? values.along.front() : values.at.front();
    if (patch.first == patch.last && !std::isfinite(patch.value)) {
      return one_special;
    }
    return patch.last - patch.first + 1 == line_length(test, input) ? filled_with(patch.value) : -1;
  }
  const FloatFormat format = format_of(input.dtype);
  switch (values.pattern) {
    case Pattern::constant:
      return filled_with(values.arguments[0]) < 0 ? tied : filled_with(values.arguments[0]);
    case Pattern::integers:
      return tied;
    case Pattern::wide:
      return values.arguments[1] <= format.min_exponent + 1
                 ? tiny
                 : (values.arguments[0] >= format.max_exponent - 1 ? huge : -1);
    case Pattern::bits:
      return is_integer(input.dtype) ? ordinary : -1;
    default:
      return values.pattern <= Pattern::normal ? ordinary : -1;
  }
}

Values values_of_class(Draw& draw, const Case& test, const Operand& input, Content content,
                       int pattern) {
  const FloatFormat format = format_of(input.dtype);
  const double least = format.min_exponent;
  const double most = format.max_exponent;
  const double sign = content == Content::real ? 0 : 1;
  Values values = plain_magnitudes(draw, input.dtype, content);
  if (pattern == tiny) {
    values = {Pattern::wide, {least - format.fraction_bits, least + 1, sign}};
  } else if (pattern == huge) {
    values = {Pattern::wide, {most - 1, most, sign}};
  } else if (pattern == tied) {
    values = {Pattern::integers, {1, content == Content::probability ? 1.0 : 3.0}};
  } else if (pattern == one_special) {
    LinePatterns(draw, test, input).add_special(values);
  } else if (pattern >= nans) {
    const double filler = fillers.at(pattern - nans);
    const std::int64_t length = line_length(test, input);
    const bool has_rows = line_axes(test, input) == Shape{rank_of(input.shape) - 1} && length > 1;
    if (has_rows && draw.percent(50)) {
      values.at = {{0, length - 1, filler}};
    } else {
      values = {Pattern::constant, {filler}};
    }
  }
  return values;
}

bool takes_pattern(const OperandSignature& rule, Dtype dtype, int pattern) {
  if (is_integer(dtype)) {
    return pattern == ordinary || pattern == tied || pattern == zeros;
  }
  ValueRange range = rule.values;
  range.narrow_to(rule.content == Content::probability ? ValueRange{0, 1, false} : ValueRange{});
  const FloatFormat format = format_of(dtype);
  const std::array<bool, pattern_count> taken = {
      true,
      range.least_size == 0 && range.least < format.smallest_normal(),
      range.most >= format.largest,
      range.least <= 1 && range.most >= 3,
      range.has_nan,
      range.has_nan,
      std::isinf(range.most),
      std::isinf(range.least),
      range.least <= 0 && range.most >= 0};
  return taken.at(pattern);
}

}  // namespace

Combinations::Combinations(const TargetInfo& target, const Signature& signature, Dtype dtype)
    : target_(target), signature_(signature) {
  const OperandSignature& first = signature.inputs.front();
  if (&leading_rule(signature) != &first) {
    return;  // Its inputs are scalars.
  }
  const int rank = broadcasts(first)
                       ? std::clamp(std::max(named_rank(first), 2), target.domain.min_rank,
                                    std::max(target.domain.max_rank, target.domain.min_rank))
                       : named_rank(first);
  const Case sample =
      default_case(signature, dtype, uniform_shape(first, std::max(rank, named_rank(first)), 1));
  const int place = place_of_lines(sample, signature);
  for (int size = 0; size < size_count && place >= 0; ++size) {
    if (size_class(extent_near(sample, signature, target, place, size_ends.at(size))) == size) {
      sizes_.push_back(size);
    }
  }
  const OperandSignature& combined = signature.inputs[signature.combined_input];
  for (int pattern = 0; pattern < pattern_count; ++pattern) {
    if (takes_pattern(combined, sample.inputs[signature.combined_input].dtype, pattern)) {
      patterns_.push_back(pattern);
    }
  }
  const Domain& domain = target.domain;
  const std::array<bool, layout_count> taken = {
      true, domain.strides && rank > 1, domain.strides, domain.offsets,
      domain.in_place && corresponds_to_output(first, signature)};
  for (int layout = 0; layout < layout_count; ++layout) {
    if (taken.at(layout)) {
      layouts_.push_back(layout);
    }
  }
}

std::string Combinations::wanted() const {
  std::string pairs(pair_count, '-');
  for (const int size : sizes_.empty() ? std::vector{-1} : sizes_) {
    for (const int pattern : patterns_) {
      for (const int layout : layouts_) {
        for (const int pair : pairs_of(size, pattern, layout)) {
          if (pair >= 0) {
            pairs[pair] = '0';
          }
        }
      }
    }
  }
  return pairs;
}

// The rows take the patterns in turn. In each round, a pattern moves on to the next size and the
// next layout. The patterns start at different sizes and layouts, so that those meet each other
// too.
Case Combinations::form(Draw& draw, std::int64_t row,
                        const std::function<Case()>& draw_form) const {
  constexpr int most_forms = 8;
  constexpr int most_layouts = 200;
  Case test = draw_form();
  if (patterns_.empty()) {
    return test;
  }
  const std::int64_t round = row / std::ssize(patterns_);
  const std::int64_t column = row % std::ssize(patterns_);
  const int layout = layouts_[(round + column) % std::ssize(layouts_)];
  const std::int64_t shift = column / std::ssize(layouts_) + 2 * column;
  const int size = sizes_.empty() ? -1 : sizes_[(round + shift) % std::ssize(sizes_)];
  for (int forms = 1;; ++forms, test = draw_form()) {
    if (size >= 0) {
      const std::int64_t least = size == 0 ? 1 : size_ends.at(size - 1) + 1;
      const std::int64_t extent =
          forms % 2 == 0 ? size_ends.at(size) : draw.log_between(least, size_ends.at(size));
      test = with_aimed_extent(test, signature_, target_, place_of_lines(test, signature_), extent);
    }
    for (int tries = 0; tries < most_layouts && layout_class(test) != layout; ++tries) {
      test.in_place.clear();
      for_each_operand(test, signature_,
                       [](Operand& operand, const auto&) { operand.layout = {}; });
      draw_layouts(draw, test, target_, signature_, false);
    }
    const bool has_size = size < 0 || size_class(test, signature_) == size;
    if (forms == most_forms ||
        (has_size && layout_class(test) == layout && largest_operand(test) > 0)) {
      return test;
    }
  }
}

void Combinations::set_values(Draw& draw, std::int64_t row, Case& test) const {
  if (patterns_.empty() || std::ranges::any_of(test.inputs, [](const Operand& input) {
        return element_count(input.shape) == 0;
      })) {
    return;
  }
  Operand& input = test.inputs[signature_.combined_input];
  input.values =
      values_of_class(draw, test, input, signature_.inputs[signature_.combined_input].content,
                      patterns_[row % std::ssize(patterns_)]);
  test = within_contents(std::move(test), signature_);
}

void note_combinations(const Case& test, const Signature& signature, std::string& combinations) {
  if (combinations.size() != pair_count || combinations.find('0') == std::string::npos) {
    return;
  }
  const int pattern = pattern_class(test, test.inputs[signature.combined_input]);
  for (const int pair : pairs_of(size_class(test, signature), pattern, layout_class(test))) {
    if (pair >= 0 && combinations[pair] == '0') {
      combinations[pair] = '1';
    }
  }
}

void draw_shared_values(Draw& draw, Case& test, const Signature& signature) {
  const auto are_alike = [&](std::size_t i, std::size_t k) {
    const OperandSignature& one = signature.inputs[i];
    return !is_integer(test.inputs[i].dtype) && !is_integer(test.inputs[k].dtype) &&
           one.dimensions == signature.inputs[k].dimensions &&
           (!signature.strict_axes || test.inputs[i].shape == test.inputs[k].shape);
  };
  std::vector<std::size_t> paired;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    for (std::size_t k = 0; k < i; ++k) {
      paired.insert(paired.end(), are_alike(i, k) ? 1 : 0, i);
    }
  }
  if (paired.empty()) {
    return;
  }
  const std::size_t model = draw.one_of(paired);
  const auto [nan, plus, minus, zero] = fillers;
  const auto shared = draw.weighted<std::vector<double>>({{3, {minus, 0.5}},
                                                          {2, {minus, plus, zero, 0.5}},
                                                          {1, {nan, minus, plus, -zero, zero, 1}},
                                                          {2, {zero, 0.25, 0.75}}});
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    if (are_alike(i, model)) {
      test.inputs[i].values = {Pattern::choice, shared};
    } else if (!is_integer(test.inputs[i].dtype)) {
      test.inputs[i].values =
          plain_magnitudes(draw, test.inputs[i].dtype, signature.inputs[i].content);
    }
  }
  test = within_contents(std::move(test), signature);
}

}  // namespace ulpfuzz
