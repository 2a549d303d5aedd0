// Sums of products: of matrices, and in a convolution.
#include "oracles/ops/exact_lines.hpp"
#include "oracles/ops/sums.hpp"
#include "oracles/ops/taps.hpp"

namespace ulpfuzz {
namespace {

/// Whole, with at most 8 significant bits. No format that matrix units round to changes it.
ULPFUZZ_HOST_DEVICE bool is_plain(double factor) {
  return std::floor(factor) == factor && (bits_of(factor) << 19) == 0;
}

/// Whether rounding a factor to TF32 can change the class of the product.
ULPFUZZ_HOST_DEVICE bool leaves_tf32(double factor, double other) {
  const double size = std::abs(factor);
  return (size >= 0x1.ffep127 && size < 0x1p128) ||
         (size > 0 && size < 0x1p-136 && std::abs(other) == infinity);
}

template <class Real, FindTaps find_taps>
class Products final : public Sums<Real> {
 public:
  Products(const Reader<Real>& reader, const Range& lines)
      : Sums<Real>(reader, lines), reader_(reader), doubts_(lines.count, 0) {}

  void absorb(const Tile<Real>& /*x*/, const TilePlace& shape) override {
    const Taps taps = find_taps(reader_.test(), shape);
    const Tile<Real> a = values_at_taps(reader_, 0, taps.first, 0);
    const Tile<Real> b = reader_.values(1, taps.second);
    const Tile<Real> terms = elementwise(
        [](Real x, Real y, std::int64_t tap) { return tap < 0 ? Real(0) : Real(x * y); }, a, b,
        taps.first);
    // Matrix units line products up by their exponents, and so take a subnormal for the smallest
    // normal number; rounding one to TF32 loses as much.
    const auto nominal = [least_a = smallest_normal(0), least_b = smallest_normal(1)](
                             Real term, Real x, Real y) {
      const Real size = at_least(magnitude(x), least_a) * at_least(magnitude(y), least_b);
      return term > 0 ? size : (term < 0 ? Real(-size) : term);
    };
    Masses<Real> masses = this->masses_of(elementwise(nominal, terms, a, b));
    masses.fractions = elementwise(
        [](Real x, Real y) {
          return Real(is_plain(static_cast<double>(x)) && is_plain(static_cast<double>(y)) ? 0 : 1);
        },
        a, b);
    this->add(terms, masses, shape);
    const auto doubt = [tap = taps.first.data(), x = a.data(), y = b.data()](int i) {
      const bool may_be_skipped = tap[i] < 0 && !is_finite(y[i]);
      const bool is_fragile = leaves_tf32(static_cast<double>(x[i]), static_cast<double>(y[i])) ||
                              leaves_tf32(static_cast<double>(y[i]), static_cast<double>(x[i]));
      return (may_be_skipped ? over_padding : 0) | (is_fragile ? past_tf32 : 0);
    };
    fold_terms(doubts_, doubt, shape, std::bit_or<>());
  }

  void merge(const LineState<Real>& later) override {
    Sums<Real>::merge(later);
    doubts_ = elementwise(std::bit_or<>(), doubts_, static_cast<const Products&>(later).doubts_);
  }

  Expected<Real> finish() override {
    Expected<Real> result = Sums<Real>::finish();
    if (!any_of(doubts_, [](std::int64_t doubt) { return doubt != 0; })) {
      return result;
    }
    result.alternative = elementwise(
        [](Real exact, std::int64_t doubt) {
          return (doubt & over_padding) != 0 ? Real(not_a_number) : exact;
        },
        result.exact, doubts_);
    result.excused = elementwise(
        [](Real excused, std::int64_t doubt) {
          return excused == 0 && (doubt & past_tf32) != 0 ? Real(excused_under_steps) : excused;
        },
        result.excused.empty() ? Tile<Real>(doubts_.size(), 0) : std::move(result.excused),
        doubts_);
    return result;
  }

 private:
  /// A weight over the padding is not finite. It may be skipped, or multiplied by 0.
  static constexpr std::int64_t over_padding = 1;
  static constexpr std::int64_t past_tf32 = 2;

  [[nodiscard]] Real smallest_normal(int input) const {
    return format_of(reader_.test().inputs[input].dtype).smallest_normal();
  }

  const Reader<Real>& reader_;
  Indices doubts_;
};

/// Modulo 2^64, which the judge cuts to the output's width.
class IntegerProducts final : public ExactLines<std::int64_t, WrappingSum> {
 public:
  IntegerProducts(const Reader<std::int64_t>& reader, const Range& lines)
      : ExactLines(reader, lines), reader_(reader) {}

  void absorb(const Indices& /*x*/, const TilePlace& shape) override {
    const Taps taps = matmul_taps(reader_.test(), shape);
    const auto product = [](std::uint64_t a, std::uint64_t b) {
      return static_cast<std::int64_t>(a * b);
    };
    ExactLines::absorb(
        elementwise(product, reader_.values(0, taps.first), reader_.values(1, taps.second)), shape);
  }

 private:
  const Reader<std::int64_t>& reader_;
};

template <class Real>
using MatrixProducts = Products<Real, matmul_taps>;
template <class Real>
using Convolution = Products<Real, convolution_taps>;

const Registration products_ops = {
    Op({.name = "matmul",
        .formula = "sum(a[m,k] * b[k,n]) over k; leading axes broadcast",
        .inputs = {{"a", ShapeRule::free, Content::real, "*mk"},
                   {"b", ShapeRule::free, Content::real, "*kn"}},
        .outputs = {{"out", ShapeRule::broadcast, Content::real, "*mn"}},
        .combination = Combination::products,
        .takes_integers = true,
        .typical = "1024x1024,1024x1024"},
       line_oracle<MatrixProducts>(
           LineKind::reduction, matmul_lines,
           line_formula_of<IntegerProducts, std::int64_t>(LineKind::reduction, matmul_lines)))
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
