// Softmax and the other ops that sum exponentials along an axis.
#include "oracles/ops/exponentials.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class Softmax final : public Exponentials<Real> {
 public:
  using Exponentials<Real>::Exponentials;

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool whole) override {
    const auto& lines = this->lines_;
    if (!whole) {
      this->measure(lines.top, x, shape);
    }
    const Tile<Real> share = elementwise(
        [](Real top, Real rest) { return is_finite(top) ? Real(1 / (1 + rest)) : not_a_number; },
        lines.top, lines.rest.value());
    // Rounding x - max moves each exponential by its depth, and their sum by the mean depth.
    const Tile<Real> mean_depth = elementwise(std::multiplies<Real>(), lines.moment, share);
    const auto scale = [](Real exact, Real shift, Real mean) {
      return exact == 0 ? exact : Real(exact * (1 - shift + mean));
    };
    Expected<Real> result{
        over_lines(shape, std::multiplies<Real>(), this->weight_, of_line(share))};
    result.scale = over_lines(shape, scale, result.exact, this->shift_, of_line(mean_depth));
    result.terms = this->live_terms(shape);
    if (this->has_infinite_top()) {
      this->allow_limit(result, spread(lines.top, shape), x, 0);
    }
    return result;
  }
};

template <class Real>
class LogSoftmax final : public Exponentials<Real> {
 public:
  using Exponentials<Real>::Exponentials;

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    const Tile<Real> top = spread(this->lines_.top, shape);
    Expected<Real> result{elementwise([](Real v, Real m, Real log) { return Real((v - m) - log); },
                                      x, top, spread(this->log_of_sum(), shape))};
    result.scale = logarithm_scale(result.exact, top);
    result.terms = this->live_terms(shape);
    if (this->has_infinite_top()) {
      this->allow_limit(result, top, x, -infinity);
    }
    return result;
  }
};

/// Forms that do not guard x - max give NaN from a +inf.
template <class Real>
void allow_nan_for_infinity(Expected<Real>& result, const Tile<Real>& top) {
  if (any_of(top, [](const Real& m) { return m == infinity; })) {
    result.alternative = elementwise(
        [](Real exact) { return exact == infinity ? Real(not_a_number) : exact; }, result.exact);
  }
}

template <class Real>
class LogSumExp final : public Exponentials<Real> {
 public:
  using Exponentials<Real>::Exponentials;

  Expected<Real> finish() override {
    const auto& lines = this->lines_;
    Expected<Real> result{elementwise(std::plus<Real>(), lines.top,
                                      function_of(Function::log1p, lines.rest.value()))};
    result.scale = logarithm_scale(result.exact, lines.top);
    result.terms = copy_of(lines.live);
    allow_nan_for_infinity(result, lines.top);
    return result;
  }
};

template <class Real>
class LogCumSumExp final : public Exponentials<Real> {
 public:
  using Exponentials<Real>::Exponentials;

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    auto& lines = this->lines_;
    this->is_fresh_ = false;
    Tile<Real> before(x.size());
    walk(shape, [top = lines.top.data(), in = x.data(), out = before.data()](int line, int i) {
      out[i] = top[line];
      top[line] = maximum(top[line], in[i]);
    });
    const auto fall = [](Real top, Real v) { return Real(-magnitude(shifted(top, v))); };
    const Tile<Real> weight = function_of(Function::exp, elementwise(fall, before, x));

    // A new top scales the sum so far, and the old top joins the rest with the same weight.
    Tile<Real> rest(x.size());
    walk(shape, [high = lines.rest.high.data(), low = lines.rest.low.data(), in = x.data(),
                 top = before.data(), weight = weight.data(), out = rest.data()](int line, int i) {
      const Real factor = in[i] > top[i] ? weight[i] : Real(1);
      const Real scaled = high[line] * factor;
      high[line] = scaled + weight[i];
      low[line] = low[line] * factor + rounding_of_sum(scaled, weight[i], high[line]);
      out[i] = high[line] + low[line];
    });

    const Tile<Real> top = elementwise(Largest<Real>(), before, x);
    Expected<Real> result{elementwise(std::plus<Real>(), top, function_of(Function::log1p, rest))};
    result.scale = logarithm_scale(result.exact, top);
    result.terms = running_counts(lines.live, liveness, x, shape);
    allow_nan_for_infinity(result, top);
    return result;
  }
};

template <template <class> class State>
Op exponential(std::string name, std::string formula, LineKind kind) {
  return line_op<State>(
      line_signature(std::move(name), std::move(formula), kind, Combination::exponentials), kind);
}

const Registration softmax_ops = {
    exponential<Softmax>("softmax", "e^x / sum(e^x) along the axis", LineKind::normalisation),
    exponential<LogSoftmax>("log_softmax", "x - ln(sum(e^x)) along the axis",
                            LineKind::normalisation),
    exponential<LogSumExp>("logsumexp", "ln(sum(e^x)) along the axis", LineKind::reduction),
    exponential<LogCumSumExp>("logcumsumexp", "ln(e^x[0] + ... + e^x[j]) along the axis",
                              LineKind::scan),
};

}  // namespace
}  // namespace ulpfuzz
