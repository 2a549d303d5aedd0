#include "generators/values/contents.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();
/// In standard deviations, just past where `normal` ends.
constexpr double bell_reach = 4.64;
/// Replaces 0 in a positive input: negligible beside ordinary values, and its square is a normal
/// f32.
constexpr double nearly_zero = 0x1p-60;

ValueRange declared_range(const Signature& signature, std::size_t input) {
  ValueRange range = signature.inputs[input].values;
  if (signature.inputs[input].content == Content::probability) {
    range.narrow_to({0, 1, false});
  }
  return range;
}

int least_exponent(const FloatFormat& format) { return format.min_exponent - format.fraction_bits; }

ValueRange range_of_literal(double value) {
  return std::isnan(value)
             ? ValueRange{endless, -endless, true, endless}
             : ValueRange{value, value, false, value == 0 ? endless : std::abs(value)};
}

/// Of `bits` and `bits(first)`. Values rise with their bits from +0 up to the first NaN.
ValueRange range_of_bits(const Operand& input) {
  const FloatFormat format = format_of(input.dtype);
  if (input.values.arguments.empty()) {
    return {};
  }
  const auto first = static_cast<std::uint64_t>(input.values.arguments.front());
  const std::uint64_t last = first + std::max<std::int64_t>(element_count(input.shape), 1) - 1;
  return last >= format.sign_bit() || std::isnan(decode(format, last))
             ? ValueRange{}
             : ValueRange{decode(format, first), decode(format, last), false,
                          decode(format, first)};
}

/// Before patches and rounding.
ValueRange range_of_pattern(const Operand& input) {
  const std::vector<double>& a = input.values.arguments;
  ValueRange range{endless, -endless, false, endless};
  // Any large random input has a few tiny values, so what counts is the size of most of them.
  const auto spread = [](double low, double high) {
    return ValueRange{low, high, false,
                      low == 0 && high == 0 ? endless : std::max(-low, high) / 1024};
  };
  switch (input.values.pattern) {
    case Pattern::uniform:
      return spread(a[0], a[1]);
    case Pattern::integers:
      return {a[0], a[1], false, 1};
    case Pattern::normal:
      return spread(a[0] - bell_reach * a[1], a[0] + bell_reach * a[1]);
    case Pattern::wide: {
      const double least = std::ldexp(1, static_cast<int>(a[0]));
      const double most = std::ldexp(2, static_cast<int>(a[1]));
      return {a[2] > 0 ? least : -most, a[2] < 0 ? -least : most, false, least};
    }
    case Pattern::sparse:
      range = {a[1], a[2], false, 1};
      range.widen_to(range_of_literal(a[3]));
      return range;
    case Pattern::cancelling:
      return {-2 * a[0], 2 * a[0], false, 1};
    case Pattern::constant:
    case Pattern::choice:
    case Pattern::list:
      for (const double value : a) {
        range.widen_to(range_of_literal(value));
      }
      return range;
    case Pattern::bits:
      return range_of_bits(input);
    default:
      return {};
  }
}

/// Rounding can turn a tiny positive value into 0.
ValueRange as_stored(const ValueRange& range, Dtype dtype) {
  const FloatFormat format = format_of(dtype);
  return {round_to(format, range.least), round_to(format, range.most), range.has_nan,
          range.least_size < format.smallest_normal() ? 0 : range.least_size};
}

ValueRange stored_range(const Operand& input, Coding coding) {
  if (coding == Coding::f8e8m0 && input.values.pattern != Pattern::bits) {
    const ValueRange bytes = stored_range({.dtype = Dtype::f64, .values = input.values}, {});
    const auto power = [](double byte) {
      return std::exp2(std::clamp<double>(byte, 0, e8m0_nan - 1) - e8m0_bias);
    };
    return {power(bytes.least), power(bytes.most), bytes.most >= e8m0_nan, power(bytes.least)};
  }
  if (is_integer(input.dtype)) {
    return {};
  }
  ValueRange range = range_of_pattern(input);
  for (const auto* patches : {&input.values.along, &input.values.at}) {
    for (const Patch& patch : *patches) {
      range.widen_to(range_of_literal(patch.value));
    }
  }
  return as_stored(range, input.dtype);
}

/// The bytes of f8e8m0 within a range, or the one nearest to it.
Values powers_within(const ValueRange& range) {
  const auto byte = [](double power) {
    return std::clamp<double>(power + e8m0_bias, 0, e8m0_nan - 1);
  };
  const double least = byte(std::ceil(std::log2(std::max({range.least, range.least_size, 0.0}))));
  const double most = byte(std::floor(std::log2(std::max(range.most, 0.0))));
  return {Pattern::integers, {least, std::max(least, most)}};
}

/// Moves one input's values into a range.
class Confinement {
 public:
  Confinement(Operand& input, const ValueRange& range)
      : input_(input),
        values_(input.values),
        format_(format_of(input.dtype)),
        range_(range),
        least_(std::isinf(range.least) ? range.least
                                       : held(std::max(range.least, -format_.largest), 1)),
        most_(std::isinf(range.most) ? range.most
                                     : held(std::min(range.most, format_.largest), -1)),
        floor_(range.least <= 0
                   ? std::min(0.0, most_)
                   : std::max({std::ldexp(1, least_exponent(format_)), nearly_zero, least_})) {}

  void apply() {
    if (!holds_pattern()) {
      range_.least < 0 ? confine_signed_pattern() : confine_pattern();
    }
    if (!holds_pattern()) {
      const double low = std::clamp(-1.0, least_, most_);
      const double high = std::clamp(1.0, least_, most_);
      set(Pattern::uniform, {low < high ? nearest(low) : std::max(least_, 2 * std::min(high, 0.0)),
                             low < high ? high : std::min(most_, 2 * std::max(low, 0.0))});
    }
    for (auto* patches : {&values_.along, &values_.at}) {
      for (Patch& patch : *patches) {
        patch.value = nearest(patch.value);
      }
    }
  }

 private:
  /// The nearest value of the dtype that is not beyond `end`. `inwards` is the sign of the way in.
  [[nodiscard]] double held(double end, double inwards) const {
    const double step = std::max(std::abs(end), format_.smallest_normal()) * format_.epsilon();
    const double rounded = round_to(format_, end);
    return (rounded - end) * inwards < 0 ? round_to(format_, end + inwards * step) : rounded;
  }

  [[nodiscard]] bool holds_pattern() const {
    return range_.contains(as_stored(range_of_pattern(input_), input_.dtype));
  }

  [[nodiscard]] double nearest(double value) const {
    if (range_.contains(as_stored(range_of_literal(value), input_.dtype))) {
      return value;
    }
    return value > most_ ? most_ : (value < least_ && least_ < 0 ? least_ : floor_);
  }

  void confine_signed_pattern() {
    const std::vector<double> a = values_.arguments;
    const double smallest =
        range_.least_size > 0 ? std::max(range_.least_size, format_.smallest_normal()) : 0;
    const double low = std::max<double>(std::ceil(std::log2(smallest)), least_exponent(format_));
    const double high = std::min<double>(std::floor(std::log2(std::min(-least_, most_))) - 1,
                                         format_.max_exponent - 1);
    const bool is_listed = values_.pattern == Pattern::constant ||
                           values_.pattern == Pattern::choice || values_.pattern == Pattern::list;
    if (is_listed) {
      std::ranges::transform(a, values_.arguments.begin(),
                             [&](double value) { return nearest(value); });
    } else if (values_.pattern == Pattern::sparse) {
      values_.arguments[3] = nearest(a[3]);
    } else if (values_.pattern == Pattern::bits && low <= high) {
      set(Pattern::wide, {low, high, 0});
    } else if (values_.pattern == Pattern::wide && low <= high) {
      set(Pattern::wide, {std::clamp(a[0], low, high), std::clamp(a[1], low, high), a[2]});
    } else if (values_.pattern == Pattern::uniform) {
      set(Pattern::uniform, {std::clamp(a[0], least_, most_), std::clamp(a[1], least_, most_)});
    }
  }

  [[nodiscard]] double nearest_whole(double value) const { return std::ceil(nearest(value)); }

  void set(Pattern pattern, std::vector<double> arguments) {
    values_.pattern = pattern;
    values_.arguments = std::move(arguments);
  }

  /// Mirrors or scales the interval before cutting it, so that the values keep their spread.
  void set_uniform(double low, double high) {
    if (high <= 0) {
      high = -std::exchange(low, -high);
    }
    if (high > most_) {
      low = low / high * most_;
      high = most_;
    }
    set(Pattern::uniform, {std::min(nearest(low), nearest(high)), nearest(high)});
  }

  void set_wide(double low, double high) {
    const double excess = std::max(high + 1 - std::log2(most_), 0.0);
    const double least = least_exponent(format_);
    set(Pattern::wide, {std::max(low - excess, least), std::max(high - excess, least), 1});
  }

  void confine_pattern() {
    const std::vector<double> a = values_.arguments;
    switch (values_.pattern) {
      case Pattern::uniform:
        return set_uniform(a[0], a[1]);
      case Pattern::normal:
        return set_uniform(a[0] - 2 * a[1], a[0] + 2 * a[1]);
      case Pattern::integers:
        return set(Pattern::integers, {nearest_whole(a[0]), nearest_whole(a[1])});
      case Pattern::wide:
        return set_wide(a[0], a[1]);
      case Pattern::bits:
        return set_wide(least_exponent(format_), format_.max_exponent);
      case Pattern::sparse:
        return set(Pattern::sparse,
                   {a[0], nearest_whole(a[1]), nearest_whole(a[2]), nearest(a[3])});
      case Pattern::cancelling:  // As many whole numbers, all of one sign.
        return set(Pattern::sparse, {a[1], nearest_whole(0), nearest_whole(a[0]), floor_});
      default:
        for (double& value : values_.arguments) {
          value = nearest(value < 0 && std::isfinite(value) ? -value : value);
        }
    }
  }

  const Operand& input_;
  Values& values_;
  FloatFormat format_;
  ValueRange range_;
  double least_;  ///< The range's ends, as the dtype holds them.
  double most_;
  double floor_;  ///< Replaces NaN and whatever is too small.
};

}  // namespace

Contents::Contents(const Signature& signature) : may_poison_(signature.poisons_unused) {
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    ranges_.push_back(declared_range(signature, i));
    codings_.push_back(signature.inputs[i].coding);
  }
}

bool Contents::hold_in(const Case& test) const {
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    if (!ranges_[i].contains(stored_range(test.inputs[i], codings_[i]))) {
      return false;
    }
  }
  return may_poison_ || !test.poisons_unused;
}

void Contents::admit(const Case& test) {
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    ranges_[i].widen_to(stored_range(test.inputs[i], codings_[i]));
  }
  may_poison_ = may_poison_ || test.poisons_unused;
}

Case within_contents(Case test, const Signature& signature) {
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const ValueRange range = declared_range(signature, i);
    const Coding coding = signature.inputs[i].coding;
    if (range.contains(stored_range(test.inputs[i], coding))) {
      continue;
    }
    if (coding == Coding::f8e8m0) {
      test.inputs[i].values = powers_within(range);
    } else if (!is_integer(test.inputs[i].dtype)) {
      Confinement(test.inputs[i], range).apply();
    }
  }
  return test;
}

Range bit_patterns_of(const Signature& signature, int input, Dtype dtype) {
  const ValueRange range = declared_range(signature, input);
  if (range.least < 0) {
    return {0, std::int64_t{1} << (8 * bytes_of(dtype))};
  }
  const FloatFormat format = format_of(dtype);
  const std::int64_t first = range.least > 0 ? 1 : 0;
  const auto last = static_cast<std::int64_t>(encode(format, round_to(format, range.most)));
  return {first, last - first + 1};
}

}  // namespace ulpfuzz
