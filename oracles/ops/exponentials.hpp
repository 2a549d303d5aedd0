// The sum of exponentials along a line, kept so that it neither overflows nor cancels.
#pragma once

#include "oracles/evaluate/lines.hpp"
#include "oracles/numbers/functions.hpp"
#include "oracles/numbers/total.hpp"
#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {

/// How far `x` lies below `top`. Equal infinities are no distance apart.
template <class Real>
Real depth_below(const Real& top, const Real& x) {
  return x == top ? Real(0) : Real(top - x);
}

/// exp(-depth)
template <class Real>
Tile<Real> weights_of(const Tile<Real>& depth) {
  return function_of(Function::exp, elementwise([](Real d) { return Real(-d); }, depth));
}

/// 1 for each term that is not masked.
template <class Real>
Tile<Real> live_terms(const Tile<Real>& x) {
  return elementwise([](Real v) { return Real(v == -infinity ? 0 : 1); }, x);
}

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

  void absorb(const Tile<Real>& x, const TileShape& shape) override {
    Summary tile(shape.lines());
    fold_into(tile.top, x, shape, Largest<Real>());
    measure(tile.top, x, shape);
    const auto off_top = [](Real d, Real weight) { return d == 0 ? Real(0) : weight; };
    const auto on_top = [](Real d) { return Real(d == 0 ? 1 : 0); };
    const auto moment = [](Real d, Real weight) { return weight == 0 ? weight : Real(d * weight); };
    tile.rest.high = elementwise([](Real below, Real ties) { return Real(below + (ties - 1)); },
                                 sum_of_lines(elementwise(off_top, depth_, weight_), shape),
                                 sum_of_lines(elementwise(on_top, depth_), shape));
    tile.moment = sum_of_lines(elementwise(moment, depth_, weight_), shape);
    tile.live = sum_of_lines(live_terms(x), shape);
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
    Tile<Real> moment;  ///< The sum of depth * exp(-depth).
    Tile<Real> live;

    explicit Summary(std::int64_t lines)
        : top(lines, -infinity), rest(lines), moment(lines, 0), live(lines, 0) {}
  };

  /// Sets `depth_` and `weight_` for a tile.
  void measure(const Tile<Real>& top, const Tile<Real>& x, const TileShape& shape) {
    depth_ = depths(spread(top, shape), x);
    weight_ = weights_of(depth_);
  }

  static Tile<Real> depths(const Tile<Real>& top, const Tile<Real>& x) {
    return elementwise([](Real m, Real v) { return depth_below(m, v); }, top, x);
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

  [[nodiscard]] bool has_infinite_top() const {
    return any_of(lines_.top, [](const Real& m) { return magnitude(m) == infinity; });
  }

  Summary lines_;
  Tile<Real> depth_;
  Tile<Real> weight_;
  bool is_fresh_ = true;

 private:
  void add(const Summary& other) {
    is_fresh_ = false;
    Tile<Real> top = elementwise(Largest<Real>(), lines_.top, other.top);
    const auto lowered = [&](const Summary& part) {
      const Tile<Real> depth = depths(top, part.top);
      Tile<Real> factor = weights_of(depth);
      const auto moment = [](Real f, Real d, Real rest, Real before) {
        return f == 0 ? f : Real(f * (before + (1 + rest) * d));
      };
      Tile<Real> moved = elementwise(moment, factor, depth, part.rest.high, part.moment);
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
