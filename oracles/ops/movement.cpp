// Ops that move, convert or count, and compute next to nothing.
#include "core/case/attributes.hpp"
#include "oracles/evaluate/line_plan.hpp"
#include "oracles/evaluate/pointwise.hpp"
#include "oracles/ops/excuses.hpp"

namespace ulpfuzz {
namespace {

/// `locate` takes any `Reader` and a range of the output, and gives the indices in the first input.
template <class Locate>
Op moving(Signature signature, Locate locate) {
  const auto copy = [locate]<class Real>(const Reader<Real>& reader, const Range& range) {
    return Expected<Real>{reader.values(0, locate(reader, range))};
  };
  return pointwise_op(std::move(signature), copy, pointwise_formula<std::int64_t>(copy))
      .with_sources([locate](const Problem& problem, std::int64_t index) {
        return std::vector<Source>{{0, locate(Reader<double>(problem), Range{index, 1})[0]}};
      });
}

const auto transposed = [](const auto& reader, const Range& range) {
  const Case& test = reader.test();
  const Shape strides = contiguous_strides(test.inputs.front().shape);
  Shape moved;
  for (const std::int64_t axis : attribute_of(test, "perm").integers) {
    moved.push_back(strides[axis]);
  }
  return indices_of(range, index_map(test.outputs.front().shape, moved));
};

const auto gathered = [](const auto& reader, const Range& range) {
  const LineGeometry lines = lines_along_axes(reader.test());
  const Shape shape = {lines.outer, reader.test().inputs[1].shape.front(), lines.inner};
  return elementwise([inner = lines.inner](std::int64_t start,
                                           std::int64_t index) { return start + index * inner; },
                     indices_of(range, index_map(shape, {lines.length * lines.inner, 0, 1})),
                     reader.integers(1, indices_of(range, index_map(shape, {0, 1, 0}))));
};

/// C++ and CUDA differ on a float that the integer cannot hold, so those are excused, and their
/// alternative is the value that wraps. Under `range = "full"` they saturate, and NaN gives 0.
Expected<std::int64_t> cast_to_integer(const Reader<std::int64_t>& reader, const Range& range) {
  if (is_integer(reader.test().dtype())) {
    return {reader.broadcast(0, range)};
  }
  const Dtype dtype = reader.test().outputs.front().dtype;
  const int bits = 8 * bytes_of(dtype) - (dtype == Dtype::u8 ? 0 : 1);
  const double above = power_of_two(bits);
  const double least = dtype == Dtype::u8 ? 0 : -above;
  const Tile<double> x = reader.stored(0, indices_of(range));
  Expected<std::int64_t> result{
      .exact = Indices(x.size()), .alternative = Indices(x.size()), .excused = Indices(x.size())};
  for (int i = 0; i < x.size(); ++i) {
    const double whole = std::trunc(x[i]);
    result.excused[i] = whole >= least && whole < above ? 0 : 1;
    const bool wraps = result.excused[i] != 0 && is_finite(whole);
    const auto low_bits =
        static_cast<std::uint64_t>(wraps ? std::fmod(std::abs(whole), 0x1p64) : 0);
    result.alternative[i] = static_cast<std::int64_t>(whole < 0 ? 0 - low_bits : low_bits);
    result.exact[i] = whole >= above
                          ? static_cast<std::int64_t>(~0ULL >> (64 - bits))
                          : static_cast<std::int64_t>(is_nan(whole) ? 0 : std::max(whole, least));
  }
  return result;
}

Op cast() {
  return pointwise_op(
      {.name = "cast",
       .formula = "x in the dtype of out: to the nearest float, or towards 0 to an integer",
       .inputs = {{"x"}},
       .outputs = {{.name = "out", .shape = ShapeRule::broadcast, .view_of = "x"}},
       .converts = true,
       .has_ties = true},
      []<class Real>(const Reader<Real>& reader, const Range& range) {
        const FloatFormat format = format_of(reader.test().outputs.front().dtype);
        const bool breaks_ties = format.width < 64 && !reader.budget().stochastic;
        const auto exact = [=](Real x) {
          const auto near = static_cast<double>(x);
          return breaks_ties && Real(near) == x ? Real(even_at_a_tie(format, near)) : x;
        };
        return Expected<Real>{elementwise(exact, reader.broadcast(0, range))};
      },
      pointwise_formula<std::int64_t>(cast_to_integer));
}

const auto sequence = []<class Real>(const Reader<Real>& reader, const Range& range) {
  const Real start = reader.values(0, Indices(1, 0))[0];
  const Real delta = reader.values(1, Indices(1, 0))[0];
  const Tile<Real> i = converted<Real>(indices_of(range));
  if constexpr (std::is_integral_v<Real>) {
    const auto wrapped = [=](std::uint64_t n) { return static_cast<Real>(start + n * delta); };
    return Expected<Real>{elementwise(wrapped, i)};
  } else {
    Expected<Real> result{
        elementwise([=](Real n) { return Real(start + n * delta); }, i),
        elementwise([=](Real n) { return Real(magnitude(start) + n * magnitude(delta)); }, i)};
    excuse_overflow(result, result.scale, reader.compute());
    return result;
  }
};

Op arange() {
  return pointwise_op({.name = "arange",
                       .formula = "start + i * delta, for i from 0 to n - 1",
                       .inputs = {{"start", ShapeRule::broadcast, Content::real, ""},
                                  {"delta", ShapeRule::broadcast, Content::real, ""}},
                       .outputs = {{"out", ShapeRule::free, Content::real, "n"}},
                       .typical = "1048576 start=0 delta=1"},
                      sequence, pointwise_formula<std::int64_t>(sequence));
}

const Registration movement_ops = {
    cast(),
    arange(),
    moving({.name = "transpose",
            .formula = "axis i of out is axis perm[i] of x",
            .inputs = {{"x"}},
            .outputs = {{.name = "out", .shape = ShapeRule::permuted, .view_of = "x"}},
            .attributes = {{"perm", AttributeKind::permutation}}},
           transposed),
    moving({.name = "gather",
            .formula = "the slices x[indices[0]], x[indices[1]], ... along the axis",
            .inputs = {{"x"}, {"indices", ShapeRule::free, Content::index, "n"}},
            .outputs = {{"out", ShapeRule::gathered}},
            .axis = AxisRule::one,
            .needs_terms = true,
            .typical = "1024x1024,1024 axis=1"},
           gathered),
};

}  // namespace
}  // namespace ulpfuzz
