// A step's error is the larger of what it inherits and what it adds, not their sum: the budget's
// slack pays for the number of roundings, as it does in the built-in ops.
#include "oracles/traced/run/bounds.hpp"

#include <cmath>

#include "oracles/traced/run/edges.hpp"

namespace ulpfuzz::traced {
namespace {

/// A jump is too large for first order. The output's own rounding can double it, and a curved
/// function adds up to a fifth before it counts as steep.
constexpr double jump_margin = 3;

template <class Bound>
class Bounds {
 public:
  Bounds(const Node& node, const Step& step, const Precision& precision,
         std::span<const Estimate<Bound>> operands, const Estimate<Bound>& result, int count)
      : node_(node),
        step_(step),
        precision_(precision),
        operands_(operands),
        result_(result),
        errors_(count),
        tiny_(precision.tiny),
        likely_(precision.likely_at(node, step)),
        most_(precision.allowed(step.most_terms)) {}

  Tile<Bound> take(const Tile<Bound>& terms) {
    if (node_.kind == Kind::function) {
      of_function();
    } else if (node_.kind == Kind::add || node_.kind == Kind::product) {
      node_.kind == Kind::add ? of_sum() : of_product();
      drop_where_exact();
    } else if (node_.kind == Kind::power) {
      of_power();
    } else if (node_.kind == Kind::round) {
      of_rounding(terms);
    } else {
      of_choice();
    }
    if (node_.kind <= Kind::power) {
      Edges<Bound>{node_, precision_, operands_, result_, errors_, likely_}.mend();
    }
    return std::move(errors_);
  }

 private:
  /// `rule` takes the result, and then each operand's value and error.
  template <class Rule>
  void unary(Rule rule) {
    each<Bound>(errors_.size(), [=, out = errors_.data(), v = result_.value, a = operands_[0]](
                                    int i) { out[i] = rule(v[i], a.value[i], a.error[i]); });
  }

  template <class Rule>
  void binary(Rule rule) {
    each<Bound>(errors_.size(), [=, out = errors_.data(), v = result_.value, a = operands_[0],
                                 b = operands_[1]](int i) {
      out[i] = rule(v[i], a.value[i], a.error[i], b.value[i], b.error[i]);
    });
  }

  template <class Rule>
  void ternary(Rule rule) {
    each<Bound>(errors_.size(), [=, out = errors_.data(), v = result_.value, a = operands_[0],
                                 b = operands_[1], c = operands_[2]](int i) {
      out[i] = rule(v[i], a.value[i], a.error[i], b.value[i], b.error[i], c.value[i], c.error[i]);
    });
  }

  void of_function() {
    const Bound tiny = tiny_;
    const Bound likely = likely_;
    // `slope` is the derivative, which changes fast within `gap` of a pole or the domain's end.
    const auto near_a_pole = [=](Bound v, Bound e, Bound slope, Bound gap) {
      const Bound own = v == 0 ? 0 : at_least(magnitude(v), tiny);
      const Bound error = at_least(e == 0 ? 0 : e * magnitude(slope), own);
      return 2 * likely * e > magnitude(gap) ? unknown<Bound> : error;
    };
    // Far out, all of these are flat, however wrong their argument.
    const auto is_steep = [=, far = -std::log(tiny) + 40](Bound outwards, Bound e) {
      return likely * e > Bound(0.5) && outwards - likely * e < far;
    };
    switch (node_.function) {
      case Unary::negative:
      case Unary::abs:
        return unary([](Bound, Bound, Bound e) { return e; });
      case Unary::reciprocal:
        if (node_.only_divides) {  // Not 0, which would let the product count as exact.
          return unary([](Bound v, Bound, Bound) { return magnitude(v) * 0x1p-10; });
        }
        return unary([=](Bound v, Bound a, Bound e) { return near_a_pole(v, e, v * v, a); });
      case Unary::sqrt:
      case Unary::rsqrt:
        return unary([=](Bound v, Bound a, Bound e) { return near_a_pole(v, e, v / (2 * a), a); });
      case Unary::log:
      case Unary::log1p:
        return unary(
            [=, shift = Bound(node_.function == Unary::log1p ? 1 : 0)](Bound v, Bound a, Bound e) {
              return near_a_pole(v, e, 1 / (a + shift), a + shift);
            });
      case Unary::exp:
      case Unary::expm1:
        // Forms that scale or shift the argument first round it, even if it was exact.
        return unary(
            [=, shift = Bound(node_.function == Unary::expm1 ? 1 : 0)](Bound v, Bound a, Bound e) {
              const Bound error =
                  at_least((v + shift) * at_least(e, magnitude(a)), at_least(magnitude(v), tiny));
              return is_steep(-a, e) ? unknown<Bound> : error;
            });
      case Unary::sigmoid:
        // 1 / (1 + exp(-a)) gives 0 once exp overflows, an error of up to T.
        return unary([=, edge = std::ceil(std::log(tiny)), lost = tiny / Bound(precision_.likely)](
                         Bound v, Bound a, Bound e) {
          const Bound own = v + (a < edge ? lost : 0);
          const Bound error = at_least(v * (1 - v) * at_least(e, magnitude(a)), own);
          return is_steep(magnitude(a), e) ? unknown<Bound> : error;
        });
      case Unary::sin:
      case Unary::cos:
        return unary([](Bound v, Bound, Bound e) { return at_least(e, magnitude(v)); });
      default:
        // Above the slopes of tanh, erf and the normal distribution. The usual forms of the last
        // add 1 to erf, so its error is absolute.
        return unary([=, least = node_.function == Unary::normal_cdf ? 1 : tiny](Bound v, Bound a,
                                                                                 Bound e) {
          const Bound nearest = at_least<Bound>(magnitude(a) - likely * e, 0);
          return at_least(e * Bound(1.2) / (1 + nearest * nearest), at_least(magnitude(v), least));
        });
    }
  }

  void of_sum() {
    binary([regroups = node_.may_regroup](Bound v, Bound a, Bound ea, Bound b, Bound eb) {
      return at_least(ea + eb, regroups ? magnitude(a) + magnitude(b) : magnitude(v));
    });
  }

  // The second-order term is all there is where both factors cancel to 0, as in a variance.
  void of_product() {
    const auto carried = [most = most_](Bound a, Bound ea, Bound b, Bound eb) {
      return magnitude(a) * eb + magnitude(b) * ea + most * ea * eb;
    };
    const Bound tiny = tiny_;
    const int count = errors_.size();
    if (operands_.size() == 2) {
      // Running variances square what has not cancelled yet, which is what the errors measure.
      const bool is_square = node_.operands[0] == node_.operands[1];
      const Bound limit = is_square ? precision_.compute.largest / step_.most_terms : infinity;
      binary([=](Bound v, Bound a, Bound ea, Bound b, Bound eb) {
        const Bound error =
            at_least(carried(a, ea, b, eb), v == 0 ? 0 : at_least(magnitude(v), tiny));
        return ea * eb > limit ? unknown<Bound> : error;
      });
      return;
    }
    // Any of the factors may be multiplied first and underflow, and the large ones then follow.
    Tile<Bound> product(count, 1);
    Tile<Bound> growth(count, tiny);
    std::fill_n(errors_.data(), count, 0);
    for (const Estimate<Bound>& factor : operands_) {
      each<Bound>(count,
                  [=, out = errors_.data(), so_far = product.data(), large = growth.data()](int i) {
                    out[i] = carried(so_far[i], out[i], factor.value[i], factor.error[i]);
                    so_far[i] *= factor.value[i];
                    large[i] *= at_least<Bound>(magnitude(factor.value[i]), 1);
                  });
    }
    each<Bound>(count, [out = errors_.data(), v = result_.value, large = growth.data()](int i) {
      out[i] = at_least(out[i], v[i] == 0 ? 0 : at_least(magnitude(v[i]), large[i]));
    });
  }

  void drop_where_exact() {
    if (!node_.may_be_exact || node_.may_regroup || operands_.size() > 2 ||
        precision_.rule.budget().steps > 0) {
      return;
    }
    const bool is_wide = precision_.compute.width == 64;
    const auto fits = [is_wide](Bound v) {
      return (is_wide ? Bound(static_cast<double>(v)) : Bound(static_cast<float>(v))) == v;
    };
    const auto drop = [&](auto is_exact) {
      each<Bound>(errors_.size(), [=, out = errors_.data(), v = result_.value, a = operands_[0],
                                   b = operands_[1]](int i) {
        const bool drops = is_exact(v[i], a.value[i], b.value[i]) && a.error[i] + b.error[i] == 0;
        out[i] = drops ? 0 : out[i];
      });
    };
    // A result may fit only because this tier has rounded it. Products of floats are exact in all.
    if (node_.kind == Kind::add) {
      drop([=, sign = Bound(node_.number)](Bound v, Bound a, Bound b) {
        return fits(v) && v - a == sign * b && v - sign * b == a;
      });
    } else if (is_wide) {
      drop([=](Bound v, Bound a, Bound b) { return fits(v) && std::fma(a, b, -v) == 0; });
    } else {
      drop([=](Bound v, Bound, Bound) { return fits(v); });
    }
  }

  void of_power() {
    binary([tiny = tiny_, likely = likely_](Bound v, Bound a, Bound ea, Bound b, Bound eb) {
      const Bound logarithm = a == 0 ? 0 : magnitude(std::log(magnitude(a)));
      const Bound relative = (ea == 0 ? 0 : ea * magnitude(b / a)) + eb * logarithm;
      const bool is_wild = 2 * likely * ea > magnitude(a) || 2 * likely * relative > 1 ||
                           (a <= 0 && eb > 0 && (b == std::floor(b)));
      const Bound own = at_least<Bound>(magnitude(b) * logarithm, 1);
      return is_wild ? unknown<Bound> : at_least(magnitude(v) * at_least(relative, own), tiny);
    });
  }

  /// A kernel rounds its own value, which may lie across a tie from the exact one.
  void of_rounding(const Tile<Bound>& terms) {
    Tile<Bound> units(errors_.size(), precision_.allowed(static_cast<double>(terms[0])));
    for (int i = 1; i < terms.size(); ++i) {
      units[i] = terms[i] == terms[i - 1] ? units[i - 1]
                                          : precision_.allowed(static_cast<double>(terms[i]));
    }
    const FloatFormat format = format_of(step_.dtype.value_or(Dtype::f64));
    // Conversions to fp8 differ in what they overflow to.
    const Bound largest = format.width == 8 ? format.largest : infinity;
    with_rounding(format, [&](auto rounded) {
      each<Bound>(errors_.size(), [=, out = errors_.data(), unit = units.data(), a = operands_[0],
                                   results = result_.value](int i) {
        const Bound v = results[i];
        const Bound low = rounded(static_cast<double>(a.value[i] - unit[i] * a.error[i]));
        const Bound high = rounded(static_cast<double>(a.value[i] + unit[i] * a.error[i]));
        const Bound jump = low == high || is_nan(v) ? 0 : at_least(high - v, v - low);
        const bool is_lost = !is_known(a.error[i]) || magnitude(v) > largest;
        out[i] = is_lost ? unknown<Bound> : jump / unit[i] * jump_margin;
      });
    });
  }

  void of_choice() {
    const Bound likely = likely_;
    const Bound least = precision_.least;
    if (node_.kind == Kind::maximum) {
      binary([=](Bound v, Bound a, Bound ea, Bound b, Bound eb) {
        const Bound error =
            at_least(ea - (a == v ? 0 : (v - a) / likely), eb - (b == v ? 0 : (v - b) / likely));
        return !is_known(ea + eb) ? unknown<Bound> : (is_nan(v) ? 0 : error);
      });
    } else if (node_.kind == Kind::where) {
      ternary([=, most = most_](Bound, Bound c, Bound ec, Bound a, Bound ea, Bound b, Bound eb) {
        const Bound either = ea + eb + (a == b ? 0 : jump_margin * magnitude(a - b) / least);
        const bool is_open = ec > 0 && most * ec >= magnitude(c);
        return !is_known(ec) ? unknown<Bound> : (is_open ? either : (c != 0 ? ea : eb));
      });
    } else {
      binary([=, most = most_](Bound, Bound a, Bound ea, Bound b, Bound eb) {
        const bool is_open = ea + eb > 0 && most * (ea + eb) >= magnitude(a - b);
        return !is_known(ea + eb) ? unknown<Bound> : (is_open ? jump_margin / least : 0);
      });
    }
  }

  const Node& node_;
  const Step& step_;
  const Precision& precision_;
  std::span<const Estimate<Bound>> operands_;
  Estimate<Bound> result_;
  Tile<Bound> errors_;
  Bound tiny_;
  Bound likely_;
  Bound most_;
};

}  // namespace

template <class Bound>
Tile<Bound> errors_of(const Node& node, const Step& step, const Precision& precision,
                      std::span<const Estimate<Bound>> operands, const Estimate<Bound>& result,
                      const Tile<Bound>& terms, int count) {
  return Bounds<Bound>(node, step, precision, operands, result, count).take(terms);
}

template Tile<double> errors_of(const Node&, const Step&, const Precision&,
                                std::span<const Estimate<double>>, const Estimate<double>&,
                                const Tile<double>&, int);
template Tile<Extended> errors_of(const Node&, const Step&, const Precision&,
                                  std::span<const Estimate<Extended>>, const Estimate<Extended>&,
                                  const Tile<Extended>&, int);

}  // namespace ulpfuzz::traced
