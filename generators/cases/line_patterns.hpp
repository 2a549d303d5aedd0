// Values that are laid out along the lines of an input.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <ulpfuzz/float_format.hpp>

#include "core/case/case.hpp"
#include "generators/cases/magnitudes.hpp"

namespace ulpfuzz {

class LinePatterns {
 public:
  LinePatterns(Draw& draw, const Case& test, const Operand& input)
      : draw_(draw),
        dtype_(input.dtype),
        format_(format_of(input.dtype)),
        length_(line_length(test, input)),
        count_(element_count(input.shape)) {}

  Values sharp(Combination combination) {
    if (combination == Combination::sum || combination == Combination::products) {
      return draw_.percent(60) ? cancelling() : needles(0);
    }
    // The needles of a maximum differ from line to line, as those of a softmax do.
    return needles(combination == Combination::exponentials ? -inf : 0);
  }

  Values hazardous(Combination combination) {
    if (combination == Combination::moments) {
      return draw_.percent(25) ? same_sign() : far_from_zero();
    }
    if ((combination == Combination::sum || combination == Combination::products) &&
        !is_integer(dtype_)) {
      return draw_.percent(65) ? same_sign() : hidden_unit();
    }
    if (combination == Combination::exponentials) {
      return draw_.percent(25) ? same_sign() : masked();
    }
    // Many nearly equal values overfill the buffer in which a top-k keeps its candidates.
    if (combination == Combination::maximum && !is_integer(dtype_) && draw_.percent(40)) {
      return far_from_zero();
    }
    Values values = plain_magnitudes(draw_, dtype_, Content::real);
    if (!is_integer(dtype_)) {  // All below zero, where 0 is the wrong identity.
      values = draw_.one_of<Values>({{Pattern::uniform, {-8, -1}}, {Pattern::constant, {-inf}}});
    }
    return values;
  }

  /// One NaN or infinity at an edge: of every line, or of the first or last only.
  void add_special(Values& values) {
    const double special = draw_.one_of({std::nan(""), std::nan(""), inf, -inf});
    const std::int64_t position = edge();
    (draw_.percent(50) ? values.along : values.at).push_back({position, position, special});
  }

 private:
  static constexpr double inf = std::numeric_limits<double>::infinity();
  static constexpr std::int64_t one = 1;

  /// An end of the line, or a side of a tile. The last counts from the end, to survive shrinking.
  std::int64_t edge() {
    const std::int64_t tile = one << draw_.between(2, 12);
    const std::int64_t boundary = draw_.log_between(1, length_ / tile + 1) * tile;
    const auto position = draw_.weighted<std::int64_t>(
        {{2, 0}, {3, -1}, {2, boundary - 1}, {2, boundary}, {2, draw_.between(0, length_ - 1)}});
    return position < length_ ? position : -1;
  }

  /// Small enough for every dtype, and for a sum of a few to be exact.
  void add_needle(std::vector<Patch>& patches, std::int64_t position) {
    patches.push_back({position, position, static_cast<double>(draw_.between(1, 3))});
  }

  void add_needles(Values& values) {
    for (std::int64_t needles = draw_.between(1, 3); needles > 0; --needles) {
      add_needle(values.along, edge());
    }
    for (const std::int64_t crossing : {one << 31, one << 32}) {
      if (crossing < count_) {
        add_needle(values.at, crossing - 1);
        add_needle(values.at, crossing);
      }
    }
  }

  /// About three entries a line that are not the background.
  Values needles(double background) {
    const auto every = static_cast<double>(std::max<std::int64_t>(length_ / 2, 1));
    const double highest = background == 0 ? (is_integer(dtype_) ? 100 : 7) : 3;
    Values values{Pattern::sparse, {every, 1, highest, background}};
    if (count_ == length_ && draw_.percent(50)) {
      values = {Pattern::constant, {background}};
    }
    add_needles(values);
    return values;
  }

  /// As dense as it can be while the absolute sum stays exact in f32, with room for needles.
  Values cancelling() {
    if (is_integer(dtype_)) {
      return {Pattern::bits, {}};
    }
    const std::int64_t height = std::min<std::int64_t>(8, one << format_.fraction_bits);
    const std::int64_t block = divide_up(length_ * 2 * height, one << 23);
    Values values{Pattern::cancelling, {static_cast<double>(height), static_cast<double>(block)}};
    if (block > 1) {
      add_needles(values);
    }
    return values;
  }

  /// Sums that grow until a narrow accumulator stalls.
  Values same_sign() {
    return draw_.one_of<Values>({{Pattern::constant, {1}},
                                 {Pattern::constant, {0x1p-10}},
                                 {Pattern::uniform, {0, 1}},
                                 {Pattern::uniform, {-2, -1}},
                                 {Pattern::uniform, {0, 0x1p-8}}});
  }

  /// A mean of 1e2 to 1e6 times the spread, as far as the dtype can tell such values apart.
  Values far_from_zero() {
    const double ratio =
        power_of_two(draw_.between(3, std::clamp(format_.fraction_bits - 1, 3, 20)));
    const double mean = std::min(draw_.one_of({1.0, 100.0, -300.0, 1e4}), format_.largest / 4);
    return {Pattern::normal, {mean, std::abs(mean) / ratio}};
  }

  /// A partial sum that the dtype cannot hold, though it holds the total.
  Values hidden_unit() {
    if (length_ < 4) {
      return same_sign();
    }
    const double big = power_of_two(std::min(format_.fraction_bits + 1, 11));
    Values values{Pattern::constant, {0}, {{0, 0, big}, {1, 1, 1}, {-1, -1, -big}}};
    if (draw_.percent(40)) {
      const double most = std::min(power_of_two(format_.max_exponent), 0x1p15);
      values.along = {{0, 1, most}, {-2, -2, -most}, {-1, -1, -most / 2}};
    }
    return values;
  }

  Values masked() {
    const double very_negative = -std::min(format_.largest, draw_.one_of({1e4, 1e9, 1e30}));
    const double mask =
        draw_.weighted<double>({{7, -inf}, {2, very_negative}, {1, -format_.largest}});
    Values values = plain_magnitudes(draw_, dtype_, Content::real);
    const std::int64_t position = edge();
    switch (draw_.between(0, 5)) {
      case 0:
        return {Pattern::constant, {draw_.percent(75) ? mask : inf}};
      case 1:  // In a tensor whose lines are its rows, one whole row.
        values.at = {{0, length_ - 1, mask}};
        break;
      case 2:
        values.along = {{position, -1, mask}};
        break;
      default:
        values.along = {{0, position == -1 && length_ > 1 ? -2 : position, mask}};
    }
    return values;
  }

  Draw& draw_;
  Dtype dtype_;
  FloatFormat format_;
  std::int64_t length_;
  std::int64_t count_;
};

}  // namespace ulpfuzz
