// Sums of products: of matrices, and in a convolution.
#include "oracles/ops/sums.hpp"
#include "oracles/ops/taps.hpp"

namespace ulpfuzz {
namespace {

/// Whole, with at most 8 significant bits. No format that matrix units round to changes it.
ULPFUZZ_HOST_DEVICE bool is_plain(double factor) {
  return std::floor(factor) == factor && (bits_of(factor) << 19) == 0;
}

template <class Real, FindTaps find_taps>
class Products final : public Sums<Real> {
 public:
  Products(const Reader<Real>& reader, const Range& lines)
      : Sums<Real>(reader, lines), reader_(reader), unsure_(lines.count, 0) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    const Taps taps = find_taps(reader_.test(), shape);
    const Tile<Real> a = values_at_taps(reader_, 0, taps.first, 0);
    const Tile<Real> b = reader_.values(1, taps.second);
    const Tile<Real> terms = elementwise(
        [](Real x, Real y, std::int64_t tap) { return tap < 0 ? Real(0) : Real(x * y); }, a, b,
        taps.first);
    Masses<Real> masses = this->masses_of(terms);
    masses.fractions = elementwise(
        [](Real x, Real y) {
          return Real(is_plain(static_cast<double>(x)) && is_plain(static_cast<double>(y)) ? 0 : 1);
        },
        a, b);
    this->add(terms, masses, shape);
    fold_terms(
        unsure_,
        [tap = taps.first.data(), y = b.data()](int i) -> std::int64_t {
          return tap[i] < 0 && !is_finite(y[i]) ? 1 : 0;
        },
        shape, std::plus<>());
  }

  void merge(const LineState<Real>& later) override {
    Sums<Real>::merge(later);
    unsure_ = elementwise(std::plus<>(), unsure_, static_cast<const Products&>(later).unsure_);
  }

  Expected<Real> finish() override {
    Expected<Real> result = Sums<Real>::finish();
    if (any_of(unsure_, [](std::int64_t count) { return count > 0; })) {
      result.alternative = elementwise(
          [](Real exact, std::int64_t count) { return count > 0 ? Real(not_a_number) : exact; },
          result.exact, unsure_);
    }

    return result;
  }

 private:
  const Reader<Real>& reader_;
  Indices unsure_;  ///< Weights over the padding that are not finite: skipped, or times 0.
};

template <class Real>
using MatrixProducts = Products<Real, matmul_taps>;
template <class Real>
using Convolution = Products<Real, convolution_taps>;

const Registration ops = {
    Op({.name = "matmul",
        .formula = "sum(a[m,k] * b[k,n]) over k; leading axes broadcast",
        .inputs = {{"a", ShapeRule::free, Content::real, "*mk"},
                   {"b", ShapeRule::free, Content::real, "*kn"}},
        .outputs = {{"out", ShapeRule::broadcast, Content::real, "*mn"}},
        .combination = Combination::products,
        .typical = "1024x1024,1024x1024"},
       line_oracle<MatrixProducts>(LineKind::reduction, matmul_lines))
        .with_sources(tap_sources(matmul_taps, matmul_lines, 0, 1)),
    Op({.name = "conv2d",
        .formula = "sum(x * weight) over a window and a group's channels, with zeros for padding",
        .inputs = {{"x", ShapeRule::free, Content::real, "nchw"},
                   {"weight", ShapeRule::free, Content::real, "oCrs"}},
        .outputs = {{"out", ShapeRule::windowed, Content::real, "noyx"}},
        .combination = Combination::products,
        .needs_terms = true,
        .attributes = {{"stride", AttributeKind::stride},
                       {"padding", AttributeKind::padding},
                       {"dilation", AttributeKind::dilation},
                       {"groups", AttributeKind::groups}},
        .typical = "1x64x56x56,64x64x3x3 padding=1"},
       line_oracle<Convolution>(LineKind::reduction, convolution_lines))
        .with_sources(tap_sources(convolution_taps, convolution_lines, 0, 1)),
};

}  // namespace
}  // namespace ulpfuzz
