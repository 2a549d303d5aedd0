// Sums along an axis.
#include <array>

#include "oracles/numbers/total.hpp"
#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {
namespace {

struct WrappingSum {
  static std::int64_t identity() { return 0; }
  std::int64_t operator()(std::uint64_t a, std::uint64_t b) const {
    return static_cast<std::int64_t>(a + b);
  }
};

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
class Sums final : public LineState<Real> {
 public:
  Sums(const Reader<Real>& reader, const Range& lines)
      : compute_(reader.compute()),
        has_terms_(line_length(reader.test(), reader.test().inputs.front()) > 0),
        total_(lines.count) {
    for (const auto member : Masses<Real>::members) {
      masses_.*member = Tile<Real>(lines.count, 0);
    }
  }

  void absorb(const Tile<Real>& x, const TileShape& shape) override {
    total_.add(sum_of_lines(shape, std::identity(), x));
    const Masses<Real> terms = masses_of(x);
    for (const auto member : Masses<Real>::members) {
      fold_into(masses_.*member, terms.*member, shape, std::plus<Real>());
    }
  }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const Sums&>(later);
    total_.add(other.total_);
    for (const auto member : Masses<Real>::members) {
      masses_.*member = elementwise(std::plus<Real>(), masses_.*member, other.masses_.*member);
    }
  }

  Expected<Real> finish() override {
    return expect(has_terms_ ? total_.value() : Tile<Real>(total_.high.size(), 0), masses_);
  }

  Expected<Real> emit(const Tile<Real>& x, const TileShape& shape, bool /*whole*/) override {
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

 private:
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

    // A partial sum just short of the limit may be rounded across it.
    const Real limit = Real(compute_.largest) * (1 - 0x1p-10);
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
  bool has_terms_;
  Total<Real> total_;
  Masses<Real> masses_;
};

Op summation(std::string name, std::string formula, LineKind kind) {
  return line_op<Sums>(line_signature(std::move(name), std::move(formula), kind, Combination::sum),
                       kind,
                       line_formula_of<ExactLines<std::int64_t, WrappingSum>, std::int64_t>(kind));
}

const Registration ops = {
    summation("sum", "the sum of x along the axis", LineKind::reduction),
    summation("cumsum", "x[0] + ... + x[j] along the axis", LineKind::scan),
};

}  // namespace
}  // namespace ulpfuzz
