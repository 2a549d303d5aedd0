// Pools over the last two axes, and the gradient of the average.
#include "oracles/ops/exact_lines.hpp"
#include "oracles/ops/sums.hpp"
#include "oracles/ops/taps.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class Averages final : public Sums<Real> {
 public:
  Averages(const Reader<Real>& reader, const Range& lines)
      : Sums<Real>(reader, lines), reader_(reader), lines_(lines) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    Sums<Real>::absorb(values_at_taps(reader_, 0, pool_taps(reader_.test(), shape).first, 0),
                       shape);
  }

  Expected<Real> finish() override {
    return this->mean(converted<Real>(window_counts(reader_.test(), lines_)));
  }

 private:
  const Reader<Real>& reader_;
  Range lines_;
};

template <class Real>
class AverageGradients final : public Sums<Real> {
 public:
  AverageGradients(const Reader<Real>& reader, const Range& lines)
      : Sums<Real>(reader, lines), reader_(reader) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    Taps taps = pool_gradient_taps(reader_.test(), shape);
    const Tile<Real> dy = values_at_taps(reader_, 1, taps.first, 0);
    const Tile<Real> terms =
        elementwise(std::divides<Real>(), dy, converted<Real>(std::move(taps.second)));
    Masses<Real> masses = this->masses_of(terms);
    masses.fractions = copy_of(masses.live);  // A kernel may multiply by a rounded reciprocal.
    this->add(terms, masses, shape);
  }

  Expected<Real> finish() override {
    // Some forms divide only at the end.
    Expected<Real> result = Sums<Real>::finish();
    const auto [down, across] = window_of(reader_.test());
    const auto undivided = [count = Real(down.kernel * across.kernel)](Real mass) {
      return Real(mass * count);
    };
    excuse_overflow(result, elementwise(undivided, result.scale), reader_.compute());
    return result;
  }

 private:
  const Reader<Real>& reader_;
};

template <class Real>
class WindowMaxima final : public ExactLines<Real, Largest<Real>> {
 public:
  WindowMaxima(const Reader<Real>& reader, const Range& lines)
      : ExactLines<Real, Largest<Real>>(reader, lines), reader_(reader) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    ExactLines<Real, Largest<Real>>::absorb(
        values_at_taps(reader_, 0, pool_taps(reader_.test(), shape).first, -infinity), shape);
  }

 private:
  const Reader<Real>& reader_;
};

Signature pool(std::string name, std::string formula, Combination combination,
               AttributeSignature last) {
  return {.name = std::move(name),
          .formula = std::move(formula),
          .inputs = {{"x", ShapeRule::free, Content::real, "nchw"}},
          .outputs = {{"out", ShapeRule::windowed, Content::real, "ncyx"}},
          .combination = combination,
          .needs_terms = true,
          .attributes = {{"kernel", AttributeKind::kernel},
                         {"stride", AttributeKind::stride},
                         {"padding", AttributeKind::padding},
                         std::move(last)},
          .typical = "1x64x112x112 kernel=3 stride=2 padding=1"};
}

Signature average(std::string name, std::string formula) {
  return pool(std::move(name), std::move(formula), Combination::moments,
              {"count_padding", AttributeKind::flag_on});
}

Signature average_gradient() {
  Signature signature = average("avg_pool2d_grad", "sum(dy / count) over the windows that cover x");
  signature.inputs.push_back({"dy", ShapeRule::windowed, Content::real, "ncyx"});
  signature.outputs = {{"out", ShapeRule::broadcast, Content::real, "nchw"}};
  signature.combined_input = 1;
  return signature;
}

const Registration pools_ops = {
    Op(average("avg_pool2d", "sum(x) over a window / count, with or without the padding"),
       line_oracle<Averages>(LineKind::reduction, pool_lines))
        .with_sources(tap_sources(pool_taps, pool_lines, 0, -1)),
    Op(pool("max_pool2d", "the largest x in a window; NaN if any is", Combination::maximum,
            {"dilation", AttributeKind::dilation}),
       line_oracle<WindowMaxima>(LineKind::reduction, pool_lines))
        .with_sources(tap_sources(pool_taps, pool_lines, 0, -1)),
    Op(average_gradient(), line_oracle<AverageGradients>(LineKind::reduction, pool_gradient_lines))
        .with_sources(tap_sources(pool_gradient_taps, pool_gradient_lines, 1, -1)),
};

}  // namespace
}  // namespace ulpfuzz
