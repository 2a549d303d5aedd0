#include "oracles/evaluate/lines.hpp"

#include "oracles/evaluate/line_walk.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class LineFormula final : public Formula<Real> {
 public:
  LineFormula(LineKind kind, MakeLineState<Real> make_state, FindLines find_lines)
      : kind_(kind), make_state_(make_state), find_lines_(find_lines) {}

  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    LineWalk<Real>(problem, kind_, make_state_, find_lines_(problem.test)).evaluate_all(with_sink);
  }

  [[nodiscard]] bool evaluate_together(const Problem& problem, const WithSink<Real>& with_sink,
                                       std::span<const Companion<Real>> companions) const override {
    LineWalk<Real> walk(problem, kind_, make_state_, find_lines_(problem.test));
    for (const Companion<Real>& companion : companions) {
      const auto* const other = dynamic_cast<const LineFormula*>(companion.formula);
      if (other == nullptr || !walk.take_along(other->make_state_, companion.with_sink)) {
        return false;
      }
    }
    walk.evaluate_all(with_sink);
    return true;
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    LineWalk<Real> walk(problem, kind_, make_state_, find_lines_(problem.test));
    std::vector<Expected<Real>> results(indices.size());
    for (std::size_t done = 0; done < indices.size(); ++done) {
      const std::size_t i = kind_ == LineKind::reverse_scan ? indices.size() - 1 - done : done;
      results[i] = walk.evaluate_one(indices[i]);
    }
    return results;
  }

  [[nodiscard]] std::int64_t work(const Case& test, std::int64_t index) const override {
    const LinePlan plan(find_lines_(test), kind_);
    if (kind_ == LineKind::reverse_scan) {
      return plan.length() - plan.element(index).steps.first;
    }
    return kind_ == LineKind::scan ? plan.element(index).steps.first + 1 : plan.length();
  }

 private:
  LineKind kind_;
  MakeLineState<Real> make_state_;
  FindLines find_lines_;
};

}  // namespace

template <class Real>
FormulaOf<Real> line_formula(LineKind kind, MakeLineState<Real> make_state, FindLines find_lines) {
  return std::make_shared<LineFormula<Real>>(kind, make_state, find_lines);
}

template FormulaOf<double> line_formula(LineKind, MakeLineState<double>, FindLines);
template FormulaOf<Extended> line_formula(LineKind, MakeLineState<Extended>, FindLines);
template FormulaOf<Multi> line_formula(LineKind, MakeLineState<Multi>, FindLines);
template FormulaOf<std::int64_t> line_formula(LineKind, MakeLineState<std::int64_t>, FindLines);

Indices TilePlace::positions() const {
  Indices result = indices_of(Range{0, count()}, index_map({outers, steps, columns}, {0, 1, 0}));
  return elementwise([first = all_steps.first](std::int64_t step) { return first + step; }, result);
}

Signature line_signature(std::string name, std::string formula, LineKind kind,
                         Combination combination) {
  const bool reduces = kind == LineKind::reduction;
  return {.name = std::move(name),
          .formula = std::move(formula),
          .inputs = {{"x"}},
          .outputs = {{"out", reduces ? ShapeRule::reduced : ShapeRule::broadcast}},
          .axis = reduces ? AxisRule::several : AxisRule::one,
          .combination = combination,
          .needs_terms = reduces && combination != Combination::sum};
}

}  // namespace ulpfuzz
