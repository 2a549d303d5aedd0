// The length of an axis of a graph, in terms of the op's dimensions.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include <ulpfuzz/shape.hpp>

namespace ulpfuzz::traced {

/// An extent is a sum of multiples of these symbols. The axes that a `...` stands for are one
/// symbol, since no formula can tell them apart. The named dimensions follow, each at least 1.
enum Symbol : int { unit_symbol, leading_symbol, trailing_symbol, first_named_symbol };

inline constexpr int most_dimensions = 12;

/// What a symbol is called in a `Signature`.
constexpr char letter_of(int symbol) {
  return symbol < first_named_symbol ? (symbol == unit_symbol ? '1' : '*')
                                     : static_cast<char>('a' + symbol - first_named_symbol);
}

/// What each symbol is in one case.
using Binding = std::array<std::int64_t, first_named_symbol + most_dimensions>;

struct Extent {
  Binding multiples = {};

  static Extent of(int symbol, std::int64_t multiple = 1) {
    Extent extent;
    extent.multiples.at(symbol) = multiple;
    return extent;
  }
  static Extent constant(std::int64_t number) { return of(unit_symbol, number); }

  bool operator==(const Extent&) const = default;

  /// This plus `factor` times `other`.
  [[nodiscard]] Extent plus(const Extent& other, std::int64_t factor = 1) const {
    Extent sum = *this;
    for (std::size_t i = 0; i < multiples.size(); ++i) {
      const std::int64_t size = checked_product(std::abs(other.multiples[i]), std::abs(factor));
      checked_sum(std::abs(multiples[i]), size);
      sum.multiples[i] += other.multiples[i] * factor;
    }
    return sum;
  }
  [[nodiscard]] Extent times(std::int64_t factor) const { return Extent().plus(*this, factor); }

  /// Rounded down. None if that depends on the case.
  [[nodiscard]] std::optional<Extent> over(std::int64_t divisor) const {
    Extent part = *this;
    part.multiples[unit_symbol] -= (multiples[unit_symbol] % divisor + divisor) % divisor;
    for (std::int64_t& multiple : part.multiples) {
      if (multiple % divisor != 0) {
        return std::nullopt;
      }
      multiple /= divisor;
    }
    return part;
  }

  [[nodiscard]] bool is_one() const { return *this == constant(1); }
  [[nodiscard]] bool is_ellipsis() const {
    return multiples[leading_symbol] != 0 || multiples[trailing_symbol] != 0;
  }

  /// The symbol that it is a positive multiple of, if any.
  [[nodiscard]] std::optional<int> symbol() const {
    const auto first = std::ranges::find_if(multiples, [](std::int64_t n) { return n != 0; });
    const int found = static_cast<int>(first - multiples.begin());
    const bool alone = first != multiples.end() && *first > 0 && *this == of(found, *first);
    return alone ? std::optional(found) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::int64_t> number() const {
    const std::int64_t own = multiples[unit_symbol];
    return *this == constant(own) ? std::optional(own) : std::nullopt;
  }

  /// Whether it is `bound` or more in every case.
  [[nodiscard]] bool is_at_least(std::int64_t bound) const {
    Binding least;
    least.fill(1);
    const bool rises = std::all_of(multiples.begin() + 1, multiples.end(),
                                   [](std::int64_t multiple) { return multiple >= 0; });
    return rises && in(least) >= bound;
  }

  [[nodiscard]] std::int64_t in(const Binding& binding) const {
    std::int64_t length = 0;
    for (std::size_t i = 0; i < multiples.size(); ++i) {
      const std::int64_t size = checked_product(std::abs(multiples[i]), binding[i]);
      length += multiples[i] < 0 ? -size : size;
    }
    return length;
  }
};

}  // namespace ulpfuzz::traced
