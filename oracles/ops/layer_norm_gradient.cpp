// The gradients of layer_norm, from its saved mean and rstd.
#include "oracles/ops/sums.hpp"

namespace ulpfuzz {
namespace {

constexpr int weight = 1;
constexpr int mean = 2;
constexpr int rstd = 3;
constexpr int dy = 4;

/// The normalised values of a tile.
template <class Real>
struct Normalised {
  Normalised(const Tile<Real>& x, const Tile<Real>& means, Tile<Real> rstds, const Real& tiny)
      : r(std::move(rstds)),
        z(elementwise([](Real v, Real m, Real f) { return Real((v - m) * f); }, x, means, r)),
        span(elementwise([](Real v, Real m) { return Real(magnitude(v) + magnitude(m)); }, x,
                         means)),
        scale(elementwise([tiny](Real s, Real f) { return Real(s * magnitude(f) + tiny); }, span,
                          r)) {}

  Tile<Real> r;
  Tile<Real> z;
  Tile<Real> span;   ///< Some forms sum over x and subtract the mean's share afterwards.
  Tile<Real> scale;  ///< Of z.
};

/// A signed sum for each line, beside the sums of sizes that its error and its range depend on.
template <class Real>
struct Weighed {
  explicit Weighed(std::int64_t lines) : total(lines), scale(lines, 0), size(lines, 0) {}

  /// Sums `g * z`. A product that underflows on the way may lose T times what follows it.
  void absorb(const Tile<Real>& g, const Normalised<Real>& x, const TileShape& shape, Real tiny) {
    total.add(sum_of_lines(shape, std::multiplies<Real>(), g, x.z));
    const auto error = [tiny](Real v, Real s, Real r) {
      return v == 0 ? v : Real((magnitude(v) + tiny) * s + tiny * (1 + magnitude(r)));
    };
    const auto largest = [](Real v, Real span, Real r) {
      return Real((1 + magnitude(v)) * (1 + span) * (1 + magnitude(r)));
    };
    add(sum_of_lines(shape, error, g, x.scale, x.r), sum_of_lines(shape, largest, g, x.span, x.r));
  }

  void merge(const Weighed& other) {
    total.add(other.total);
    add(other.scale, other.size);
  }

  void add(const Tile<Real>& scales, const Tile<Real>& sizes) {
    scale = elementwise(std::plus<Real>(), scale, scales);
    size = elementwise(std::plus<Real>(), size, sizes);
  }

  Total<Real> total;
  Tile<Real> scale;
  Tile<Real> size;
};

/// Where an input is infinite, the usual forms differ in whether they give NaN.
template <class Real>
void excuse_range(Expected<Real>& result, const Tile<Real>& size, const FloatFormat& compute) {
  const auto overflows = [limit = Real(overflow_limit(compute))](const Real& s) {
    return s > limit;
  };
  if (any_of(size, overflows)) {
    result.excused = elementwise([=](Real s) { return Real(overflows(s) ? 1 : 0); }, size);
  }
}

template <class Real>
class InputGradient final : public LineState<Real> {
 public:
  InputGradient(const Reader<Real>& reader, const Range& rows)
      : reader_(reader),
        tiny_(reader.compute().smallest_normal()),
        mean_(reader.values(mean, indices_of(rows))),
        rstd_(reader.values(rstd, indices_of(rows))),
        plain_(rows.count),
        mass_(rows.count, 0),
        weighed_(rows.count) {}

  void absorb(const Tile<Real>& x, const TilePlace& shape) override {
    const Tile<Real> g = upstream(shape);
    plain_.add(sum_of_lines(shape, std::identity(), g));
    fold_terms(
        mass_, [in = g.data()](int i) { return magnitude(in[i]); }, shape, std::plus<Real>());
    weighed_.absorb(g, normalised(x, shape), shape, tiny_);
  }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const InputGradient&>(later);
    plain_.add(other.plain_);
    mass_ = elementwise(std::plus<Real>(), mass_, other.mass_);
    weighed_.merge(other.weighed_);
  }

  Expected<Real> emit(const Tile<Real>& x, const TilePlace& shape, bool /*whole*/) override {
    const Real n = reader_.test().inputs.front().shape.back();
    const auto averaged = [&](const Tile<Real>& sums) {
      return spread(elementwise([n](Real sum) { return Real(sum / n); }, sums), shape);
    };
    const Tile<Real> g = upstream(shape);
    const Normalised<Real> own = normalised(x, shape);
    const Tile<Real> inner = elementwise(
        [tiny = tiny_](Real v, Real mass, Real s, Real weighed) {
          return Real(magnitude(v) + mass + s * (weighed + tiny) + tiny);
        },
        g, averaged(mass_), own.scale, averaged(weighed_.scale));
    Expected<Real> result{
        elementwise([](Real r, Real v, Real plain, Real z,
                       Real weighed) { return Real(r * (v - plain - z * weighed)); },
                    own.r, g, averaged(plain_.value()), own.z, averaged(weighed_.total.value())),
        // A factor of x that underflows may lose T.
        elementwise(
            [n, tiny = tiny_](Real r, Real s, Real span) {
              return Real(magnitude(r) * s + tiny * (span + n * s));
            },
            own.r, inner, own.span),
        {x.size(), n}};
    const auto size = [n](Real line, Real s, Real r, Real w) {
      return Real((line + n * (s + magnitude(w))) * (1 + magnitude(r)) * (1 + r * r));
    };
    excuse_range(result,
                 elementwise(size, spread(weighed_.size, shape), inner, own.r,
                             reader_.values(weight, shape.of_each_row())),
                 reader_.compute());
    return result;
  }

 private:
  [[nodiscard]] Tile<Real> upstream(const TilePlace& shape) const {
    return elementwise(std::multiplies<Real>(), reader_.values(dy, shape.piece),
                       reader_.values(weight, shape.of_each_row()));
  }

  [[nodiscard]] Normalised<Real> normalised(const Tile<Real>& x, const TileShape& shape) const {
    return {x, spread(mean_, shape), spread(rstd_, shape), tiny_};
  }

  const Reader<Real>& reader_;
  Real tiny_;
  Tile<Real> mean_;
  Tile<Real> rstd_;
  Total<Real> plain_;
  Tile<Real> mass_;
  Weighed<Real> weighed_;
};

/// The columns, as lines down the rows.
LineGeometry columns_of(const Case& test) {
  const LineGeometry rows = lines_along_axes(test);
  return {1, rows.outer, rows.length};
}

template <class Real>
class WeightGradient final : public LineState<Real> {
 public:
  WeightGradient(const Reader<Real>& reader, const Range& columns)
      : reader_(reader), weighed_(columns.count) {}

  void absorb(const Tile<Real>& x, const TilePlace& shape) override {
    const Real tiny = reader_.compute().smallest_normal();
    const Indices rows = shape.positions();
    weighed_.absorb(reader_.values(dy, shape.piece),
                    {x, reader_.values(mean, rows), reader_.values(rstd, rows), tiny}, shape, tiny);
  }

  void merge(const LineState<Real>& later) override {
    weighed_.merge(static_cast<const WeightGradient&>(later).weighed_);
  }

  Expected<Real> finish() override {
    Expected<Real> result{weighed_.total.value(),
                          copy_of(weighed_.scale),
                          {weighed_.scale.size(), Real(columns_of(reader_.test()).length)}};
    excuse_range(result, weighed_.size, reader_.compute());
    return result;
  }

 private:
  const Reader<Real>& reader_;
  Weighed<Real> weighed_;
};

template <class Real>
class BiasGradient final : public Sums<Real> {
 public:
  BiasGradient(const Reader<Real>& reader, const Range& columns)
      : Sums<Real>(reader, columns), reader_(reader) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    Sums<Real>::absorb(reader_.values(dy, shape.piece), shape);
  }

 private:
  const Reader<Real>& reader_;
};

std::vector<Source> down_the_column(const Problem& problem, std::int64_t column) {
  const LineGeometry columns = columns_of(problem.test);
  std::vector<Source> sources;
  for (std::int64_t row = 0; row < std::min<std::int64_t>(columns.length, 4); ++row) {
    const std::int64_t index = row * columns.inner + column;
    sources.insert(sources.end(), {{0, index}, {mean, row}, {rstd, row}, {dy, index}});
  }
  return sources;
}

OperandSignature like_weight(std::string name) {
  return {.name = std::move(name), .shape = ShapeRule::last, .dtype_of = "weight"};
}

const Registration layer_norm_gradient_ops = {
    line_op<InputGradient>(
        {.name = "layer_norm_grad",
         .formula =
             "rstd * (g - mean(g) - z * mean(g * z)); g = dy * weight, z = (x - mean) * rstd",
         .inputs = {{"x"},
                    {"weight", ShapeRule::last},
                    {"mean", ShapeRule::reduced, Content::real, "*", "compute"},
                    {"rstd", ShapeRule::reduced, Content::positive, "*", "compute"},
                    {"dy", ShapeRule::broadcast}},
         .outputs = {{"out", ShapeRule::broadcast}},
         .axis = AxisRule::last,
         .combination = Combination::moments,
         .needs_terms = true,
         .combined_input = dy,
         .squares_terms = true},
        LineKind::normalisation)
        .with_optional(like_weight("dweight"),
                       line_oracle<WeightGradient>(LineKind::reduction, columns_of))
        .with_sources(down_the_column)
        .with_optional(like_weight("dbias"),
                       line_oracle<BiasGradient>(LineKind::reduction, columns_of))
        .with_sources(down_the_column),
};

}  // namespace
}  // namespace ulpfuzz
