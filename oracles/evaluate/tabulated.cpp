#include "oracles/evaluate/tabulated.hpp"

#include <algorithm>
#include <vector>

#include "oracles/evaluate/pointwise.hpp"

namespace ulpfuzz {
namespace {

/// With fewer elements for each entry, filling the table gains too little.
constexpr std::int64_t least_uses = 16;

std::vector<double> table_of(const CostlyPart& costly, const FloatFormat& format) {
  constexpr int piece = 256;
  std::vector<double> table(1 << format.width);
  for (int first = 0; first < std::ssize(table); first += piece) {
    Tile<double> x(piece);
    vector_loop(piece, [=, out = x.data()](int i) { out[i] = narrow::decode(format, first + i); });
    std::ranges::copy(costly(x).span(), &table[first]);
  }
  return table;
}

Tile<double> look_up(const std::vector<double>& table, const FloatFormat& format,
                     const Tile<double>& x) {
  // Apart, so that the first loop is in vectors.
  Tile<std::uint64_t> places(x.size());
  vector_loop(x.size(), [out = places.data(), in = x.data(), format](int i) {
    out[i] = narrow::encode(format, in[i]);
  });
  Tile<double> values(x.size());
  vector_loop(x.size(), [out = values.data(), in = table.data(), place = places.data()](int i) {
    out[i] = in[place[i]];
  });
  return values;
}

FormulaOf<double> in_two_parts(CostlyPart costly, CheapPart cheap) {
  return pointwise_formula<double>([costly = std::move(costly), cheap = std::move(cheap)](
                                       const Reader<double>& reader, const Range& range) {
    const Tile<double> x = reader.broadcast(0, range);
    return cheap(x, costly(x));
  });
}

class TabulatedFormula final : public Formula<double> {
 public:
  TabulatedFormula(CostlyPart costly, CheapPart cheap)
      : costly_(std::move(costly)),
        cheap_(std::move(cheap)),
        direct_(in_two_parts(costly_, cheap_)) {}

  void evaluate_all(const Problem& problem, const WithSink<double>& with_sink) const override {
    const Operand& input = problem.test.inputs.front();
    const FloatFormat format = format_of(input.dtype);
    if (format.width > 16 || element_count(input.shape) < least_uses << format.width) {
      direct_->evaluate_all(problem, with_sink);
      return;
    }
    const std::vector<double> table = table_of(costly_, format);
    in_two_parts([&](const Tile<double>& x) { return look_up(table, format, x); }, cheap_)
        ->evaluate_all(problem, with_sink);
  }

  [[nodiscard]] std::vector<Expected<double>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    return direct_->evaluate_some(problem, indices);
  }

  [[nodiscard]] std::int64_t work(const Case& test, std::int64_t index) const override {
    return direct_->work(test, index);
  }

 private:
  CostlyPart costly_;
  CheapPart cheap_;
  FormulaOf<double> direct_;
};

}  // namespace

FormulaOf<double> tabulated_formula(CostlyPart costly, CheapPart cheap) {
  return std::make_shared<TabulatedFormula>(std::move(costly), std::move(cheap));
}

}  // namespace ulpfuzz
