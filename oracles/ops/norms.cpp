// The variance, and the norms that are built on it.
#include "core/case/attributes.hpp"
#include "oracles/evaluate/lines.hpp"
#include "oracles/numbers/total.hpp"
#include "oracles/ops/excuses.hpp"

namespace ulpfuzz {
namespace {

constexpr int weight_input = 1;
constexpr int bias_input = 2;

/// The sum of each line, and of its squares about the mean. Parts merge as in Chan, Golub and
/// LeVeque (1979). Without `centred`, squares are taken about 0.
template <class Real, bool centred>
class Moments : public LineState<Real> {
 public:
  Moments(const Reader<Real>& reader, const Range& lines)
      : reader_(reader),
        compute_(reader.compute()),
        sum_(lines.count),
        squares_(lines.count),
        mass_(lines.count, 0) {}

  void absorb(const Tile<Real>& x, const TilePlace& shape) override {
    if constexpr (centred) {
      const Tile<Real> sum = sum_of_lines(shape, std::identity(), x);
      const auto square = [](Real v, Real mean) { return Real((v - mean) * (v - mean)); };
      squares_.add(sum_of_lines(shape, square, x, spread(over(sum, shape.steps), shape)));
      add(sum, sum_of_lines(shape, [](Real v) { return magnitude(v); }, x), shape.steps);
    } else {
      squares_.add(sum_of_lines(shape, [](Real v) { return Real(v * v); }, x));
      count_ += shape.steps;
    }
  }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const Moments&>(later);
    squares_.add(other.squares_);
    add(other.sum_.value(), other.mass_, other.count_);
  }

 protected:
  void copy_lines(const Moments& part, std::int64_t first) {
    const auto copy = [first](const Tile<Real>& from, Tile<Real>& to) {
      std::ranges::copy(from.span(), &to[first]);
    };
    copy(part.sum_.high, sum_.high);
    copy(part.sum_.low, sum_.low);
    copy(part.squares_.high, squares_.high);
    copy(part.squares_.low, squares_.low);
    copy(part.mass_, mass_);
    count_ = part.count_;
  }

  static Tile<Real> over(const Tile<Real>& sums, std::int64_t count) {
    return elementwise([n = Real(count)](Real sum) { return Real(sum / n); }, sums);
  }

  [[nodiscard]] Tile<Real> mean() const { return over(sum_.value(), count_); }
  [[nodiscard]] Tile<Real> variance() const { return over(squares_.value(), count_); }
  [[nodiscard]] Tile<Real> mean_size() const { return over(mass_, count_); }

  [[nodiscard]] Tile<Real> rstd() const {
    const Real eps = attribute_of(reader_.test(), "eps").real;
    return elementwise([eps](Real v) { return Real(1 / root(Real(v + eps))); }, variance());
  }

  /// What scales take for rstd. Where the elements are only a few roundings apart, a running
  /// variance can lose all of their spread, and then nothing but eps bounds it.
  [[nodiscard]] Tile<Real> largest_rstd() const {
    const Real ceiling = 1 / root(Real(attribute_of(reader_.test(), "eps").real));
    const Real doubt = 16 * compute_.roundoff();
    return elementwise([=](Real r, Real a) { return a * r * doubt > 1 ? ceiling : r; }, rstd(),
                       mean_size());
  }

  /// An error e of the mean moves the variance by e * sqrt(variance) in a running form, and by e^2
  /// in any. That e is as large as the default budget lets a mean's be.
  [[nodiscard]] Tile<Real> variance_scale() const {
    const Real drift = std::min(16 + 2 * static_cast<double>(count_), 0x1p18) * compute_.roundoff();
    return elementwise([drift](Real v, Real a) { return Real(v + a * root(v) + drift * a * a); },
                       variance(), mean_size());
  }

  /// Above the sum of squares, with room for the square of a difference of two elements. 0 for a
  /// line that holds an infinity, whose result is judged by its class.
  [[nodiscard]] Tile<Real> largest_partial() const {
    return elementwise(
        [n = Real(count_)](Real v, Real a) {
          return is_finite(v) ? Real((centred ? 4 : 1) * n * (v + a * a)) : Real(0);
        },
        variance(), mean_size());
  }

  /// An infinite element makes rstd 0, or NaN in a running mean of the squares.
  static void allow_nan(Expected<Real>& result, const Tile<Real>& rstd, const TileShape& shape) {
    if (any_of(rstd, [](const Real& r) { return r == 0; })) {
      result.alternative =
          elementwise([](Real exact, Real r) { return r == 0 ? Real(not_a_number) : exact; },
                      result.exact, spread(rstd, shape));
    }
  }

  /// The weight may be multiplied by either of the other two factors first.
  void excuse_products(Expected<Real>& result, const TileShape& shape, const Tile<Real>& w,
                       const Tile<Real>& x, const Tile<Real>& rstd) const {
    const auto size = [](Real scale, Real g, Real v, Real line, Real m, Real r) {
      const Real span = centred ? Real(magnitude(v) + magnitude(m)) : magnitude(v);
      return Real(line + (centred ? scale : Real(0)) + magnitude(g) * (span + r));
    };
    excuse_overflow(result,
                    over_lines(shape, size, result.scale, w, x, of_line(largest_partial()),
                               of_line(mean()), of_line(rstd)),
                    compute_);
  }

  /// A sum of squares that overflows makes rstd 0. Element `i` is then `value_at(i)`.
  template <class ValueAt>
  void permit_zero_rstd(Expected<Real>& result, const TileShape& shape, ValueAt value_at) const {
    if (result.excused.empty()) {
      return;
    }
    const Tile<Real> partial = spread(largest_partial(), shape);
    for (int i = 0; i < partial.size(); ++i) {
      if (const Real value = value_at(i);
          partial[i] > overflow_limit(compute_) && is_finite(value)) {
        permit(result, i, value, value);
      }
    }
  }

  /// A result of which there is one a line.
  [[nodiscard]] Expected<Real> of_lines(Tile<Real> exact, Tile<Real> scale) const {
    Expected<Real> result{std::move(exact), std::move(scale), {mass_.size(), Real(count_)}};
    excuse_overflow(result, largest_partial(), compute_);
    return result;
  }

  const Reader<Real>& reader_;
  FloatFormat compute_;
  std::int64_t count_ = 0;

 private:
  void add(const Tile<Real>& sum, const Tile<Real>& mass, std::int64_t count) {
    if (centred && count_ > 0 && count > 0) {
      const Real share = Real(count_) * Real(count) / Real(count_ + count);
      squares_.add(elementwise([share](Real a, Real b) { return Real((a - b) * (a - b) * share); },
                               mean(), over(sum, count)));
    }
    sum_.add(sum);
    mass_ = elementwise(std::plus<Real>(), mass_, mass);
    count_ += count;
  }

  Total<Real> sum_;
  Total<Real> squares_;
  Tile<Real> mass_;
};

template <class Real>
class Variance final : public Moments<Real, true> {
 public:
  using Moments<Real, true>::Moments;

  Expected<Real> finish() override {
    return this->of_lines(this->variance(), this->variance_scale());
  }
};

/// What a norm saves for its backward pass.
template <class Real, bool centred>
class Saved : public Moments<Real, centred>, public Statistic<Real> {
 public:
  using Moments<Real, centred>::Moments;

  void adopt(const LineState<Real>& part, std::int64_t first) final {
    this->copy_lines(static_cast<const Moments<Real, centred>&>(part), first);
  }
};

template <class Real>
class SavedMean final : public Saved<Real, true> {
 public:
  using Saved<Real, true>::Saved;

  Expected<Real> finish() override {
    Expected<Real> result = this->of_lines(this->mean(), this->mean_size());
    result.alternative =
        elementwise([](Real v) { return is_finite(v) ? v : Real(not_a_number); }, result.exact);
    return result;
  }
};

template <class Real, bool centred>
class SavedRstd final : public Saved<Real, centred> {
 public:
  using Saved<Real, centred>::Saved;

  Expected<Real> finish() override {
    const auto scale = [](Real r, Real of_variance) {
      return r == 0 ? r : Real(r * (1 + r * r * of_variance));
    };
    Expected<Real> result = this->of_lines(
        this->rstd(), elementwise(scale, this->largest_rstd(), this->variance_scale()));
    this->allow_nan(result, result.exact, {result.exact.size()});
    this->permit_zero_rstd(result, {result.exact.size()}, [](int) { return Real(0); });
    return result;
  }
};

template <class Real>
using LayerRstd = SavedRstd<Real, true>;
template <class Real>
using RmsRstd = SavedRstd<Real, false>;

template <class Real>
class LayerNorm final : public Moments<Real, true> {
 public:
  using Moments<Real, true>::Moments;

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    const Real tiny = this->compute_.smallest_normal();
    const Tile<Real> w = this->reader_.values(weight_input, shape.of_each_row());
    const Tile<Real> b = this->reader_.values(bias_input, shape.of_each_row());
    const Tile<Real> mean = this->mean();
    const Tile<Real> rstd = this->rstd();
    const auto exact = [](Real v, Real g, Real c, Real m, Real r) {
      return Real((v - m) * r * g + c);
    };
    const auto scale = [tiny](Real v, Real g, Real c, Real m, Real r, Real most_r, Real size) {
      const Real k = (size + tiny) * most_r;
      const Real of_z = magnitude(v) * most_r + k + magnitude(Real((v - m) * r)) * (1 + k) + tiny;
      return Real(of_z * magnitude(g) + magnitude(c));
    };
    Expected<Real> result{over_lines(shape, exact, x, w, b, of_line(mean), of_line(rstd)),
                          over_lines(shape, scale, x, w, b, of_line(mean), of_line(rstd),
                                     of_line(this->largest_rstd()), of_line(this->mean_size())),
                          {1, Real(this->count_)},
                          elementwise([](Real g) { return Real(1 + magnitude(g)); }, w)};
    this->excuse_products(result, shape, w, x, rstd);
    this->permit_zero_rstd(result, shape, [&](int i) { return b[i]; });
    // An element at the mean gives NaN with an infinite weight, but a rounded mean misses it.
    if (any_of(w, [](const Real& g) { return !is_finite(g); })) {
      const auto is_open = [](Real g, Real c, Real r) {
        return Real(!is_finite(g) && !is_nan(g) && !is_nan(c) && !is_nan(r) ? 1 : 0);
      };
      add_excuses(result, over_lines(shape, is_open, w, b, of_line(rstd)));
    }
    return result;
  }
};

template <class Real>
class RmsNorm final : public Moments<Real, false> {
 public:
  using Moments<Real, false>::Moments;

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    const Real tiny = this->compute_.smallest_normal();
    const Tile<Real> w = this->reader_.values(weight_input, shape.of_each_row());
    const Tile<Real> rstd = this->rstd();
    const auto scale = [tiny](Real exact, Real g, Real r) {
      return Real(magnitude(exact) + tiny * (magnitude(g) + r));
    };
    Expected<Real> result{over_lines(
        shape, [](Real v, Real r, Real g) { return Real(v * r * g); }, x, of_line(rstd), w)};
    result.scale = over_lines(shape, scale, result.exact, w, of_line(rstd));
    result.terms = {1, Real(this->count_)};
    result.carried = elementwise([](Real g) { return Real(1 + magnitude(g)); }, w);
    this->allow_nan(result, rstd, shape);
    this->excuse_products(result, shape, w, x, rstd);
    this->permit_zero_rstd(result, shape, [](int) { return Real(0); });
    return result;
  }
};

Signature norm(std::string name, std::string formula, std::vector<OperandSignature> inputs) {
  return {.name = std::move(name),
          .formula = std::move(formula),
          .inputs = std::move(inputs),
          .outputs = {{"out", ShapeRule::broadcast}},
          .axis = AxisRule::last,
          .combination = Combination::moments,
          .needs_terms = true,
          .attributes = {{"eps", AttributeKind::epsilon}},
          .squares_terms = true};
}

Signature variance_signature() {
  Signature signature = line_signature("var", "sum((x - mean)^2) / n along the axis",
                                       LineKind::reduction, Combination::moments);
  signature.squares_terms = true;
  return signature;
}

OperandSignature statistic(std::string name) {
  return {.name = std::move(name), .shape = ShapeRule::reduced, .dtype_of = "compute"};
}

const Registration norms_ops = {
    line_op<Variance>(variance_signature(), LineKind::reduction),
    line_op<LayerNorm>(
        norm("layer_norm", "(x - mean) * rstd * weight + bias; rstd = 1 / sqrt(var + eps)",
             {{"x"}, {"weight", ShapeRule::last}, {"bias", ShapeRule::last}}),
        LineKind::normalisation)
        .with_optional(statistic("mean"), line_oracle<SavedMean>(LineKind::reduction))
        .with_optional(statistic("rstd"), line_oracle<LayerRstd>(LineKind::reduction)),
    line_op<RmsNorm>(norm("rms_norm", "x * rstd * weight; rstd = 1 / sqrt(mean(x^2) + eps)",
                          {{"x"}, {"weight", ShapeRule::last}}),
                     LineKind::normalisation)
        .with_optional(statistic("rstd"), line_oracle<RmsRstd>(LineKind::reduction)),
};

}  // namespace
}  // namespace ulpfuzz
