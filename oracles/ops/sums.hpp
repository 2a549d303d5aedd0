// Sums of lines, with the masses that their error scale is made of.
#pragma once

#include <array>

#include "oracles/evaluate/lines.hpp"
#include "oracles/numbers/total.hpp"
#include "oracles/ops/excuses.hpp"

namespace ulpfuzz {

/// The sums, none of which can cancel, that the error scale is made of. Infinities stay out.
template <class Real>
struct Masses {
  Tile<Real> positive;
  Tile<Real> negative;
  Tile<Real> live;       ///< The number of terms that are not zero.
  Tile<Real> fractions;  ///< Not 0 if a term is not whole.

  static constexpr std::array members = {&Masses::positive, &Masses::negative, &Masses::live,
                                         &Masses::fractions};
};

template <class Real>
class Sums : public LineState<Real> {
 public:
  Sums(const Reader<Real>& reader, const Range& lines)
      : compute_(reader.compute()), total_(lines.count) {
    for (const auto member : Masses<Real>::members) {
      masses_.*member = Tile<Real>(lines.count, 0);
    }
  }

  void absorb(const Tile<Real>& x, const TilePlace& shape) override {
    has_terms_ = true;
    total_.add(sum_of_lines(shape, std::identity(), x));
    Tile<Real> both = mass_of_lines();
    add_to(both, absolute_mass(), x, shape);
    divide_mass(std::move(both), x, shape);
    add_to(masses_.live, is_live, x, shape);
    if (may_be_whole()) {
      add_to(masses_.fractions, is_fraction, x, shape);
    }
  }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const Sums&>(later);
    has_terms_ = has_terms_ || other.has_terms_;
    total_.add(other.total_);
    for (const auto member : Masses<Real>::members) {
      masses_.*member = elementwise(std::plus<Real>(), masses_.*member, other.masses_.*member);
    }
  }

  Expected<Real> finish() override {
    Expected<Real> result = expect(has_terms_ ? total_.value() : Tile<Real>(total_.high.size(), 0),
                                   mass_of_lines(), copy_of(masses_.live), masses_.fractions);
    if (may_overflow()) {
      excuse_overflows(result, masses_.positive, masses_.negative);
    }
    return result;
  }

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    Tile<Real> in_tile(shape.lines(), Real(-0.0));
    Tile<Real> exact = over_lines(
        shape,
        [](Real sum, Real high, Real low) { return Real(high + Total<Real>::joined(sum, low)); },
        running_sums(in_tile, std::identity(), x, shape), of_line(total_.high),
        of_line(total_.low));
    total_.add(in_tile);

    Tile<Real> positive = copy_of(masses_.positive);
    Tile<Real> negative = copy_of(masses_.negative);
    Tile<Real> both = mass_of_lines();
    Expected<Real> result =
        expect(std::move(exact), running_sums(both, absolute_mass(), x, shape),
               running_counts(masses_.live, is_live, x, shape), running_fractions(x, shape));
    divide_mass(std::move(both), x, shape);
    if (may_overflow()) {
      excuse_overflows(result, running_sums(positive, positive_mass(), x, shape),
                       running_sums(negative, negative_mass(), x, shape));
    }
    return result;
  }

 protected:
  void add(const Tile<Real>& x, const Masses<Real>& terms, const TileShape& shape) {
    has_terms_ = true;
    total_.add(sum_of_lines(shape, std::identity(), x));
    for (const auto member : Masses<Real>::members) {
      fold_into(masses_.*member, terms.*member, shape, std::plus<Real>());
    }
  }

  /// The sums over their counts. Kernels may scale each term, or keep a running mean, so no case is
  /// exact, zeros are live, and an infinity may turn into NaN.
  [[nodiscard]] Expected<Real> mean(const Tile<Real>& counts) {
    Expected<Real> result = Sums::finish();
    result.exact = elementwise(std::divides<Real>(), result.exact, counts);
    result.scale = elementwise([](Real p, Real n, Real count) { return Real((p + n) / count); },
                               masses_.positive, masses_.negative, counts);
    result.exact_at_zero_scale = false;
    result.terms = copy_of(counts);
    if (any_of(result.exact, [](const Real& v) { return magnitude(v) == infinity; })) {
      result.alternative =
          elementwise([](Real v) { return is_finite(v) ? v : Real(not_a_number); }, result.exact);
    }
    // A running mean takes differences of terms.
    excuse_overflow(result, mass_of_lines(), compute_);
    return result;
  }

  [[nodiscard]] Masses<Real> masses_of(const Tile<Real>& x) const {
    return {elementwise(positive_mass(), x), elementwise(negative_mass(), x),
            elementwise(is_live, x), elementwise(is_fraction, x)};
  }

 private:
  static constexpr auto is_live = [](Real v) { return Real(v == 0 ? 0 : 1); };

  static constexpr auto is_fraction = [](Real v) {
    if constexpr (std::is_same_v<Real, Extended>) {
      return Real(std::floor(static_cast<double>(v)) == v ? 0 : 1);  // floorl is far slower
    } else {
      using std::floor;
      return Real(floor(v) == v ? 0 : 1);
    }
  };

  [[nodiscard]] auto positive_mass() const {
    return [tiny = Real(compute_.smallest_normal())](Real v) {
      return v > 0 && v < infinity ? at_least(v, tiny) : Real(0);
    };
  }

  [[nodiscard]] auto negative_mass() const {
    return [mass = positive_mass()](Real v) { return mass(-v); };
  }

  [[nodiscard]] auto absolute_mass() const {
    return [mass = positive_mass()](Real v) { return mass(magnitude(v)); };
  }

  [[nodiscard]] Tile<Real> mass_of_lines() const {
    return elementwise(std::plus<Real>(), masses_.positive, masses_.negative);
  }

  /// Takes in a tile, with which the lines' masses come to `both`. The signs matter only near
  /// overflow, so while the mass is negligible beside that, all of it counts as positive.
  void divide_mass(Tile<Real> both, const Tile<Real>& x, const TileShape& shape) {
    if (any_of(both, [bar = compute_.largest * 0x1p-60](const Real& mass) { return mass > bar; })) {
      add_to(masses_.positive, positive_mass(), x, shape);
      add_to(masses_.negative, negative_mass(), x, shape);
    } else {
      masses_.positive = std::move(both);
    }
  }

  template <class Function>
  static void add_to(Tile<Real>& sums, const Function& function, const Tile<Real>& x,
                     const TileShape& shape) {
    fold_terms(
        sums, [function, in = x.data()](int i) { return function(in[i]); }, shape,
        std::plus<Real>());
  }

  /// Once every line has a fraction, more need not be counted.
  [[nodiscard]] bool may_be_whole() const {
    return any_of(masses_.fractions, [](const Real& count) { return count == 0; });
  }

  /// Empty if every line has a fraction by its first step here, as is usual.
  Tile<Real> running_fractions(const Tile<Real>& x, const TileShape& shape) {
    if (may_be_whole()) {
      for (int line = 0; line < shape.lines(); ++line) {
        const int outer = line / shape.columns;
        masses_.fractions[line] += is_fraction(x[line + outer * (shape.steps - 1) * shape.columns]);
      }
    }
    return may_be_whole() ? running_sums(masses_.fractions, is_fraction, x, shape) : Tile<Real>();
  }

  [[nodiscard]] bool may_overflow() const {
    const auto is_over = [limit = overflow_limit(compute_)](const Real& m) { return m > limit; };
    return any_of(masses_.positive, is_over) || any_of(masses_.negative, is_over);
  }

  void excuse_overflows(Expected<Real>& result, const Tile<Real>& positive,
                        const Tile<Real>& negative) const {
    const auto overflows = [limit = overflow_limit(compute_)](Real p, Real n, Real live, Real sum) {
      return Real(live > 1 && !is_nan(sum) && (p > limit || n > limit) ? 1 : 0);
    };
    result.excused = elementwise(overflows, positive, negative, result.terms, result.exact);
  }

  /// `fractions` may be empty if none of them is 0.
  [[nodiscard]] Expected<Real> expect(Tile<Real> exact, Tile<Real> mass, Tile<Real> live,
                                      const Tile<Real>& fractions) const {
    // Whole numbers with an absolute sum up to this add without rounding, in any order.
    const auto scale = [exact_up_to = Real(1 / compute_.roundoff())](Real all, Real count) {
      return count == 0 && all <= exact_up_to ? Real(0) : all;
    };
    return {.exact = std::move(exact),
            .scale = fractions.empty() ? std::move(mass) : elementwise(scale, mass, fractions),
            .terms = std::move(live),
            .exact_at_zero_scale = true};
  }

  FloatFormat compute_;
  bool has_terms_ = false;
  Total<Real> total_;
  Masses<Real> masses_;
};

}  // namespace ulpfuzz
