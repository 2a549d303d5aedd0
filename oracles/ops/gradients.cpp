// The gradients of gelu and softmax.
#include "oracles/evaluate/pointwise.hpp"
#include "oracles/ops/excuses.hpp"
#include "oracles/ops/exponentials.hpp"

namespace ulpfuzz {
namespace {

// The usual form adds 1 to erf, so the slope's error is absolute and the scale is |dy|.
const auto gelu_gradient = []<class Real>(const Reader<Real>& reader, const Range& range) {
  const Tile<Real> x = reader.broadcast(0, range);
  const Tile<Real> dy = reader.broadcast(1, range);
  const Real factor = -root(Real(0.5));
  const Real peak = 1 / root(Real(2 * pi<Real>()));
  const Tile<Real> slope = elementwise(
      [peak](Real v, Real tail, Real bell) {
        return Real(tail / 2 + (bell == 0 ? bell : Real(v * peak * bell)));
      },
      x, function_of(Function::erfc, elementwise([factor](Real v) { return Real(v * factor); }, x)),
      function_of(Function::exp, elementwise([](Real v) { return Real(-v * v / 2); }, x)));
  Expected<Real> result{elementwise(std::multiplies<Real>(), dy, slope),
                        elementwise([](Real d) { return Real(2 * magnitude(d)); }, dy)};
  result.carried = elementwise([](Real d) { return Real(1 + magnitude(d)); }, dy);
  if (any_of(x, [](const Real& v) { return magnitude(v) == infinity; })) {
    result.alternative =
        elementwise([](Real exact, Real v) { return is_finite(v) ? exact : Real(not_a_number); },
                    result.exact, x);
  }
  // An infinity takes the sign of the slope, which is lost where that is near 0.
  if (any_of(dy, [](const Real& d) { return magnitude(d) == infinity; })) {
    result.excused = elementwise(
        [](Real d, Real s) {
          return Real(magnitude(d) == infinity && magnitude(s) < 0x1p-10 ? 1 : 0);
        },
        dy, slope);
  }
  return result;
};

template <class Real>
class SoftmaxGradient final : public LineState<Real> {
 public:
  SoftmaxGradient(const Reader<Real>& reader, const Range& lines)
      : reader_(reader), total_(lines.count), mass_(lines.count, 0), live_(lines.count, 0) {}

  void absorb(const Tile<Real>& y, const TilePlace& shape) override {
    dy_ = reader_.values(1, shape.piece);
    const Tile<Real> terms = elementwise(std::multiplies<Real>(), y, dy_);
    const Real tiny = reader_.compute().smallest_normal();
    total_.add(sum_of_lines(shape, std::identity(), terms));
    add(sum_of_lines(
            shape, [tiny](Real t) { return t == 0 ? t : at_least(magnitude(t), tiny); }, terms),
        sum_of_lines(shape, [](Real t) { return Real(t == 0 ? 0 : 1); }, terms));
  }

  void merge(const LineState<Real>& later) override {
    const auto& other = static_cast<const SoftmaxGradient&>(later);
    total_.add(other.total_);
    add(other.mass_, other.live_);
  }

  Expected<Real> emit(const Tile<Real>& y, const TilePlace& shape, bool whole) override {
    if (!whole) {
      dy_ = reader_.values(1, shape.piece);
    }
    const Tile<Real> size = elementwise([](Real d, Real mass) { return Real(magnitude(d) + mass); },
                                        dy_, spread(mass_, shape));
    Expected<Real> result{
        elementwise([](Real p, Real d, Real sum) { return Real(p * (d - sum)); }, y, dy_,
                    spread(total_.value(), shape)),
        elementwise([](Real p, Real s) { return Real(magnitude(p) * s); }, y, size),
        spread(live_, shape)};
    result.carried = elementwise([](Real live) { return Real(1 + live); }, result.terms);
    excuse_overflow(result, elementwise(Largest<Real>(), size, result.scale), reader_.compute());
    return result;
  }

 private:
  void add(const Tile<Real>& mass, const Tile<Real>& live) {
    mass_ = elementwise(std::plus<Real>(), mass_, mass);
    live_ = elementwise(std::plus<Real>(), live_, live);
  }

  const Reader<Real>& reader_;
  Total<Real> total_;
  Tile<Real> mass_;
  Tile<Real> live_;
  Tile<Real> dy_;
};

const Registration gradients_ops = {
    pointwise_op({.name = "gelu_grad",
                  .formula = "dy * ((1 + erf(x / sqrt(2))) / 2 + x * e^(-x^2 / 2) / sqrt(2 * pi))",
                  .inputs = {{"x"}, {"dy", ShapeRule::broadcast}},
                  .outputs = {{"out", ShapeRule::broadcast}}},
                 gelu_gradient),
    line_op<SoftmaxGradient>(
        {.name = "softmax_grad",
         .formula = "y * (dy - sum(y * dy)) along the axis",
         .inputs = {{"y", ShapeRule::free, Content::probability}, {"dy", ShapeRule::broadcast}},
         .outputs = {{"out", ShapeRule::broadcast}},
         .axis = AxisRule::one,
         .combination = Combination::moments,
         .combined_input = 1},
        LineKind::normalisation),
};

}  // namespace
}  // namespace ulpfuzz
