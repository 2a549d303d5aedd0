#include "oracles/evaluate/pointwise.hpp"

#include <algorithm>

namespace ulpfuzz {
namespace {

/// The few tiles that a formula holds at once then fit in the first-level cache.
constexpr std::int64_t pointwise_tile = 1024;

template <class Real>
class PointwiseFormula final : public Formula<Real> {
 public:
  explicit PointwiseFormula(PointwiseFunction<Real> function) : function_(std::move(function)) {}

  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    const Reader<Real> reader(problem);
    const std::int64_t count = element_count(problem.test.outputs.front().shape);
    const std::int64_t window = task_elements(count);
    problem.executor.for_each(divide_up(count, window), [&](std::int64_t task, int thread) {
      const std::int64_t begin = task * window;
      const std::int64_t end = std::min(count, begin + window);
      if (problem.focus != nullptr && !problem.focus->touches({begin, end - begin})) {
        return;
      }
      with_sink(thread, [&](Sink<Real>& sink) {
        sink.open({begin, end - begin});
        for (std::int64_t first = begin; first < end; first += pointwise_tile) {
          const Range range{first, std::min(pointwise_tile, end - first)};
          sink.take({range.first, range.count}, function_(reader, range));
        }
      });
    });
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    const Reader<Real> reader(problem);
    std::vector<Expected<Real>> results;
    for (const std::int64_t index : indices) {
      results.push_back(function_(reader, {index, 1}));
    }
    return results;
  }

  [[nodiscard]] std::int64_t work(const Case& /*test*/, std::int64_t /*index*/) const override {
    return 1;
  }

 private:
  PointwiseFunction<Real> function_;
};

}  // namespace

template <class Real>
FormulaOf<Real> pointwise_formula(PointwiseFunction<Real> function) {
  return std::make_shared<PointwiseFormula<Real>>(std::move(function));
}

template FormulaOf<double> pointwise_formula(PointwiseFunction<double>);
template FormulaOf<Extended> pointwise_formula(PointwiseFunction<Extended>);
template FormulaOf<Multi> pointwise_formula(PointwiseFunction<Multi>);
template FormulaOf<std::int64_t> pointwise_formula(PointwiseFunction<std::int64_t>);

}  // namespace ulpfuzz
