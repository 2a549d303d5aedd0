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
  Tile<Real> fractions;  ///< The number of terms that are not whole.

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

  void absorb(const Tile<Real>& x, const TilePlace& shape) override { add(x, masses_of(x), shape); }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const Sums&>(later);
    has_terms_ = has_terms_ || other.has_terms_;
    total_.add(other.total_);
    for (const auto member : Masses<Real>::members) {
      masses_.*member = elementwise(std::plus<Real>(), masses_.*member, other.masses_.*member);
    }
  }

  Expected<Real> finish() override {
    return expect(has_terms_ ? total_.value() : Tile<Real>(total_.high.size(), 0), masses_);
  }

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    Tile<Real> in_tile(shape.lines(), Real(-0.0));
    Tile<Real> exact = elementwise(
        [](Real high, Real low, Real sum) { return Real(high + Total<Real>::joined(sum, low)); },
        spread(total_.high, shape), spread(total_.low, shape),
        scan(in_tile, x, shape, std::plus<Real>()));
    total_.add(in_tile);
    Masses<Real> running = masses_of(x);
    accumulate(running, shape);
    return expect(std::move(exact), running);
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
    excuse_overflow(result, elementwise(std::plus<Real>(), masses_.positive, masses_.negative),
                    compute_);
    return result;
  }

  [[nodiscard]] Masses<Real> masses_of(const Tile<Real>& x) const {
    const Real tiny = compute_.smallest_normal();
    const auto mass = [tiny](Real v) {
      return v > 0 && v < infinity ? at_least(v, tiny) : Real(0);
    };
    const auto is_fraction = [](Real v) {
      if constexpr (std::is_same_v<Real, Extended>) {
        return Real(std::floor(static_cast<double>(v)) == v ? 0 : 1);  // floorl is far slower
      } else {
        using std::floor;
        return Real(floor(v) == v ? 0 : 1);
      }
    };
    return {elementwise(mass, x), elementwise([mass](Real v) { return mass(-v); }, x),
            elementwise([](Real v) { return Real(v == 0 ? 0 : 1); }, x),
            elementwise(is_fraction, x)};
  }

 private:
  /// Scans the four masses in place. Along a row each addition waits for the last, so the four
  /// chains share one loop.
  void accumulate(Masses<Real>& terms, const TileShape& shape) {
    constexpr auto& members = Masses<Real>::members;
    if (shape.columns > 1) {
      for (const auto member : members) {
        terms.*member = scan(masses_.*member, terms.*member, shape, std::plus<Real>());
      }
      return;
    }
    for (int row = 0; row < shape.outers; ++row) {
      std::array<Real, members.size()> sums;
      std::array<Real*, members.size()> rows;
      for (std::size_t k = 0; k < members.size(); ++k) {
        sums[k] = (masses_.*members[k])[row];
        rows[k] = &(terms.*members[k])[row * shape.steps];
      }
      for (int step = 0; step < shape.steps; ++step) {
        for (std::size_t k = 0; k < members.size(); ++k) {
          rows[k][step] = sums[k] += rows[k][step];
        }
      }
      for (std::size_t k = 0; k < members.size(); ++k) {
        (masses_.*members[k])[row] = sums[k];
      }
    }
  }

  [[nodiscard]] Expected<Real> expect(Tile<Real> exact, const Masses<Real>& masses) const {
    // Whole numbers with an absolute sum up to this add without rounding, in any order.
    const Real exact_up_to = 1 / compute_.roundoff();
    const auto scale = [exact_up_to](Real positive, Real negative, Real fractions) {
      const Real mass = positive + negative;
      return fractions == 0 && mass <= exact_up_to ? Real(0) : mass;
    };
    Expected<Real> result{std::move(exact),
                          elementwise(scale, masses.positive, masses.negative, masses.fractions),
                          copy_of(masses.live)};
    result.exact_at_zero_scale = true;

    const Real limit = overflow_limit(compute_);
    if (any_of(result.scale, [limit](const Real& mass) { return mass > limit; })) {
      const auto overflows = [limit](Real positive, Real negative, Real live, Real sum) {
        return Real(live > 1 && !is_nan(sum) && (positive > limit || negative > limit) ? 1 : 0);
      };
      result.excused =
          elementwise(overflows, masses.positive, masses.negative, masses.live, result.exact);
    }
    return result;
  }

  FloatFormat compute_;
  bool has_terms_ = false;
  Total<Real> total_;
  Masses<Real> masses_;
};

}  // namespace ulpfuzz
