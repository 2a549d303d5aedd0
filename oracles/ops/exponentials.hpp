// The sum of exponentials along a line, kept so that it neither overflows nor cancels.
#pragma once

#include "oracles/evaluate/lines.hpp"
#include "oracles/numbers/functions.hpp"
#include "oracles/numbers/total.hpp"
#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {

/// x - top, except that equal infinities are no distance apart.
template <class Real>
Real shifted(const Real& top, const Real& x) {
  return x == top ? Real(0) : Real(x - top);
}

/// 1 for a term that is not masked.
inline constexpr auto liveness = []<class Real>(const Real& x) {
  return Real(x == -infinity ? 0 : 1);
};

/// The scale of anything that is, or subtracts, max + log(sum).
template <class Real>
Tile<Real> logarithm_scale(const Tile<Real>& exact, const Tile<Real>& top) {
  return elementwise([](Real value, Real m) { return Real(1 + magnitude(value) + magnitude(m)); },
                     exact, top);
}

/// The sum is exp(top) * (1 + rest). Keeping the 1 apart gives log_softmax([0, -40]) in full.
template <class Real>
class Exponentials : public LineState<Real> {
 public:
  Exponentials(const Reader<Real>& /*reader*/, const Range& lines) : lines_(lines.count) {}

  void absorb(const Tile<Real>& x, const TilePlace& shape) override {
    Summary tile(shape.lines());
    // A NaN shows in the sums, which saves looking for one here.
    fold_into(tile.top, x, shape, [](const Real& a, const Real& b) { return b > a ? b : a; });
    measure(tile.top, x, shape);
    const auto off_top = [](Real s, Real weight) { return s == 0 ? Real(0) : weight; };
    const auto on_top = [](Real s) { return Real(s == 0 ? 1 : 0); };
    const auto moment = [](Real s, Real weight) {
      return weight == 0 ? weight : Real(-s * weight);
    };
    tile.rest.high = elementwise([](Real below, Real ties) { return Real(below + (ties - 1)); },
                                 sum_of_lines(shape, off_top, shift_, weight_),
                                 sum_of_lines(shape, on_top, shift_));
    tile.top = elementwise([](Real top, Real rest) { return is_nan(rest) ? rest : top; }, tile.top,
                           tile.rest.high);
    tile.moment = sum_of_lines(shape, moment, shift_, weight_);
    tile.live = sum_of_lines(shape, liveness, x);
    if (is_fresh_) {
      lines_ = std::move(tile);
      is_fresh_ = false;
    } else {
      add(tile);
    }
  }

  void merge(const LineState<Real>& later) override {
    add(static_cast<const Exponentials&>(later).lines_);
  }

 protected:
  struct Summary {
    Tile<Real> top;
    Total<Real> rest;
    Tile<Real> moment;  ///< The sum of d * exp(-d), where d is the depth below the top.
    Tile<Real> live;

    explicit Summary(std::int64_t lines)
        : top(lines, -infinity), rest(lines), moment(lines, 0), live(lines, 0) {}
  };

  /// Sets `shift_` and `weight_` for a tile.
  void measure(const Tile<Real>& top, const Tile<Real>& x, const TileShape& shape) {
    shift_ = over_lines(shape, [](Real v, Real m) { return shifted(m, v); }, x, of_line(top));
    weight_ = function_of(Function::exp, shift_);
  }

  static Tile<Real> shifts(const Tile<Real>& top, const Tile<Real>& x) {
    return elementwise([](Real m, Real v) { return shifted(m, v); }, top, x);
  }

  /// log(1 + rest), or NaN for lines whose top is infinite: there x - max is NaN.
  [[nodiscard]] Tile<Real> log_of_sum() const {
    return elementwise([](Real m, Real value) { return is_finite(m) ? value : Real(not_a_number); },
                       lines_.top, function_of(Function::log1p, lines_.rest.value()));
  }

  /// Where a line's top is infinite, forms that guard x - max give `limit` at every x but +inf.
  static void allow_limit(Expected<Real>& result, const Tile<Real>& top, const Tile<Real>& x,
                          double limit) {
    result.alternative = elementwise(
        [limit](Real exact, Real m, Real v) {
          return magnitude(m) == infinity && v < infinity ? Real(limit) : exact;
        },
        result.exact, top, x);
  }

  [[nodiscard]] Tile<Real> live_terms(const TileShape& shape) const {
    return shape.lines() == 1 ? copy_of(lines_.live) : spread(lines_.live, shape);
  }

  [[nodiscard]] bool has_infinite_top() const {
    return any_of(lines_.top, [](const Real& m) { return magnitude(m) == infinity; });
  }

  Summary lines_;
  Tile<Real> shift_;
  Tile<Real> weight_;
  bool is_fresh_ = true;

 private:
  void add(const Summary& other) {
    is_fresh_ = false;
    Tile<Real> top = elementwise(Largest<Real>(), lines_.top, other.top);
    const auto lowered = [&](const Summary& part) {
      const Tile<Real> shift = shifts(top, part.top);
      Tile<Real> factor = function_of(Function::exp, shift);
      const auto moment = [](Real f, Real s, Real rest, Real before) {
        return f == 0 ? f : Real(f * (before - (1 + rest) * s));
      };
      Tile<Real> moved = elementwise(moment, factor, shift, part.rest.high, part.moment);
      return std::pair{std::move(factor), std::move(moved)};
    };
    const auto [own_factor, own_moment] = lowered(lines_);
    const auto [other_factor, other_moment] = lowered(other);
    // One of the two factors is 1. The other is what the lower top adds to the rest.
    const auto addition = [](Real own, Real f, Real rest) {
      return Real(rest * f + (own < f ? own : f));
    };
    lines_.rest.multiply(own_factor);
    lines_.rest.add(elementwise(addition, own_factor, other_factor, other.rest.value()));
    lines_.moment = elementwise(std::plus<Real>(), own_moment, other_moment);
    lines_.live = elementwise(std::plus<Real>(), lines_.live, other.live);
    lines_.top = std::move(top);
  }
};

}  // namespace ulpfuzz
