// Sums along an axis.
#include "oracles/ops/sums.hpp"

#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class Mean final : public Sums<Real> {
 public:
  Mean(const Reader<Real>& reader, const Range& lines)
      : Sums<Real>(reader, lines),
        counts_(lines.count, Real(line_length(reader.test(), reader.test().inputs.front()))) {}

  Expected<Real> finish() override { return this->mean(counts_); }

 private:
  Tile<Real> counts_;
};

Op summation(std::string name, std::string formula, LineKind kind) {
  return line_op<Sums>(line_signature(std::move(name), std::move(formula), kind, Combination::sum),
                       kind,
                       line_formula_of<ExactLines<std::int64_t, WrappingSum>, std::int64_t>(kind));
}

const Registration sums_ops = {
    summation("sum", "the sum of x along the axis", LineKind::reduction),
    summation("cumsum", "x[0] + ... + x[j] along the axis", LineKind::scan),
    line_op<Mean>(line_signature("mean", "sum(x) / n along the axis", LineKind::reduction,
                                 Combination::moments),
                  LineKind::reduction),
};

}  // namespace
}  // namespace ulpfuzz
