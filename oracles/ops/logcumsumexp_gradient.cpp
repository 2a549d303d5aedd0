// The gradient of logcumsumexp, from its input and its saved output.
#include "oracles/ops/excuses.hpp"
#include "oracles/ops/exponentials.hpp"

namespace ulpfuzz {
namespace {

/// Sums from the end of a line, each over exp(top), where top is the largest -y of a live term.
template <class Real>
class LogCumSumExpGradient final : public LineState<Real> {
 public:
  LogCumSumExpGradient(const Reader<Real>& reader, const Range& lines)
      : reader_(reader), lines_(lines.count) {}

  void absorb(const Tile<Real>& x, const TilePlace& shape) override { emit(x, shape, false); }

  void merge(const LineState<Real>& later) override {
    const auto& others = static_cast<const LogCumSumExpGradient&>(later).lines_;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const Real gap = -magnitude(shifted(lines_[line].top, others[line].top));
      lines_[line].add(others[line], function_of(Function::exp, Tile<Real>(1, gap))[0]);
    }
  }

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    const Tile<Real> y = reader_.values(1, shape.piece);
    const Tile<Real> dy = reader_.values(2, shape.piece);
    const Tile<Real> level =
        elementwise([](Real v, Real d) { return d == 0 ? Real(-infinity) : Real(-v); }, y, dy);
    const Tile<Real> log_dy =
        function_of(Function::log, elementwise([](Real d) { return magnitude(d); }, dy));

    // The exponentials are taken for the whole tile at once, so the tops come first.
    Tile<Real> top(x.size());
    Tile<Real> gap(x.size());
    Tile<Real> running(shape.lines());
    std::ranges::transform(lines_, running.data(), &Partial::top);
    backwards(shape, [&](int line, int i) {
      gap[i] = -magnitude(shifted(running[line], level[i]));
      top[i] = running[line] = maximum(running[line], level[i]);
    });
    const Tile<Real> factor = function_of(Function::exp, gap);
    const Tile<Real> gain = function_of(Function::exp, elementwise(std::plus<Real>(), x, top));

    const Real tiny = reader_.compute().smallest_normal();
    const Real limit = overflow_limit(reader_.compute());
    const double highest_exponent = std::log(overflow_limit(reader_.compute()));
    Expected<Real> result{Tile<Real>(x.size()), Tile<Real>(x.size()), Tile<Real>(x.size())};
    Tile<Real> doubt(x.size());
    backwards(shape, [&](int line, int i) {
      Partial& sum = lines_[line];
      const Real size = magnitude(dy[i]);
      const Real logs =
          size == 0 || y[i] == infinity ? Real(0) : Real(magnitude(y[i]) + magnitude(log_dy[i]));
      const bool is_odd = !is_finite(y[i]) || !is_finite(dy[i]);
      sum.add({level[i], dy[i], 0, size, size * logs, size, size == 0 ? 0 : 1, is_odd ? 1 : 0,
               Real(-y[i])},
              factor[i]);
      const bool is_empty = sum.live == 0 && !is_nan(x[i]);
      result.exact[i] = is_empty ? Real(0) : Real(gain[i] * (sum.high + sum.low));
      result.scale[i] =
          is_empty || gain[i] == 0
              ? Real(0)
              : Real(gain[i] * (sum.mass * (1 + magnitude(x[i]) + magnitude(top[i])) + sum.logs));
      result.scale[i] += tiny * sum.plain_mass;
      result.terms[i] = Real(sum.live);
      const bool in_range =
          gain[i] <= limit && gain[i] * sum.mass <= limit && sum.plain_mass <= limit;
      // An exponent so large that its rounding is no longer of the first order.
      const bool is_coarse = magnitude(top[i]) * reader_.compute().roundoff() > 0x1p-14;
      doubt[i] = sum.odd > 0 || x[i] + sum.peak > highest_exponent ||
                         (!is_empty && (!in_range || is_coarse))
                     ? 1
                     : 0;
      if (doubt[i] != 0) {
        permit_rounded_exponents(result, i, sum, x[i], gain[i]);
      }
    });
    if (any_of(doubt, [](const Real& mark) { return mark != 0; })) {
      result.excused = std::move(doubt);
    }
    return result;
  }

 private:
  struct Partial {
    Real top = -infinity;
    Real high = 0;
    Real low = 0;
    Real mass = 0;
    Real logs = 0;        ///< The mass, weighted by the size of each term's exponent.
    Real plain_mass = 0;  ///< Of dy alone, which multiplies exponentials that underflow.
    std::int64_t live = 0;
    std::int64_t odd = 0;   ///< Terms that are not finite, on which the usual forms differ.
    Real peak = -infinity;  ///< The top of all terms. Even a dy of 0 may multiply an infinity.

    /// `factor` is exp of minus the distance between the two tops.
    void add(const Partial& other, const Real& factor) {
      const Real own = other.top > top ? factor : Real(1);
      const Real theirs = other.top > top ? Real(1) : factor;
      const Real before = high * own;
      const Real term = other.high * theirs;
      high = before + term;
      low = low * own + other.low * theirs + rounding_of_sum(before, term, high);
      mass = mass * own + other.mass * theirs;
      logs = logs * own + other.logs * theirs;
      plain_mass += other.plain_mass;
      top = maximum(top, other.top);
      live += other.live;
      odd += other.odd;
      peak = maximum(peak, other.peak);
    }
  };

  /// An error d in the exponents multiplies each term by up to e^d, however large d is. A masked x
  /// may give 0, even where y is -inf too.
  void permit_rounded_exponents(Expected<Real>& result, int i, const Partial& sum, const Real& x,
                                const Real& gain) const {
    using std::exp;
    if (x == -infinity) {
      permit(result, i, Real(0), Real(0));
    }
    if (!is_finite(x) || !is_finite(sum.top) || !is_finite(sum.mass)) {
      return;
    }
    const double units = std::min(16 + 2 * static_cast<double>(sum.live), 0x1p18);
    const Real error = units * reader_.compute().roundoff() *
                       (1 + magnitude(x) + magnitude(sum.top) + sum.logs / sum.mass);
    if (error > 1) {
      const Real most = exp(Real(x + sum.top + error)) * sum.mass;
      permit(result, i, Real(-most), most);
      return;
    }
    const Real radius = (exp(error) - 1) * sum.mass;
    permit(result, i, Real(gain * (sum.high - radius)), Real(gain * (sum.high + radius)));
  }

  template <class Body>
  static void backwards(const TileShape& shape, Body body) {
    for (int outer = 0; outer < shape.outers; ++outer) {
      for (int step = shape.steps - 1; step >= 0; --step) {
        for (int column = 0; column < shape.columns; ++column) {
          body(outer * shape.columns + column,
               (outer * shape.steps + step) * shape.columns + column);
        }
      }
    }
  }

  const Reader<Real>& reader_;
  std::vector<Partial> lines_;
};

const Registration logcumsumexp_gradient_ops = {
    line_op<LogCumSumExpGradient>(
        {.name = "logcumsumexp_grad",
         .formula = "sum(dy[j] * e^(x[i] - y[j])) over j >= i along the axis",
         .inputs = {{"x"}, {"y", ShapeRule::broadcast}, {"dy", ShapeRule::broadcast}},
         .outputs = {{"out", ShapeRule::broadcast}},
         .axis = AxisRule::one,
         .combination = Combination::moments,
         .combined_input = 2},
        LineKind::reverse_scan),
};

}  // namespace
}  // namespace ulpfuzz
