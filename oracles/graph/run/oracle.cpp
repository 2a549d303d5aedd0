#include "oracles/graph/run/oracle.hpp"

#include <map>

#include "oracles/evaluate/reader.hpp"
#include "oracles/graph/run/plan.hpp"
#include "oracles/graph/run/screening.hpp"

namespace ulpfuzz::traced {
namespace {

template <class Real>
class GraphFormula final : public Formula<Real> {
 public:
  GraphFormula(GraphOf graph_of, int output) : graph_of_(std::move(graph_of)), output_(output) {}

  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    if constexpr (std::is_integral_v<Real>) {
      screen_integers(schedule_of(problem), problem, {output_, with_sink});
    } else if (!evaluate_together(problem, with_sink, {})) {
      throw std::logic_error("the authority evaluates only single elements");
    }
  }

  [[nodiscard]] bool evaluate_together(const Problem& problem, const WithSink<Real>& with_sink,
                                       std::span<const Companion<Real>> companions) const override {
    if constexpr (std::is_floating_point_v<Real>) {
      const auto width = [&](int output) {
        return compute_format(problem.test.outputs[output].dtype).width;
      };
      std::vector<Recipient<Real>> recipients = {{output_, with_sink}};
      for (const Companion<Real>& companion : companions) {
        const int output = dynamic_cast<const GraphFormula&>(*companion.formula).output_;
        if (width(output) != width(output_)) {
          return false;
        }
        recipients.push_back({output, companion.with_sink});
      }
      screen_outputs<Real>(schedule_of(problem), problem, recipients);
    }
    return std::is_floating_point_v<Real>;
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    if constexpr (std::is_same_v<Real, Multi>) {
      return exact_elements(schedule_of(problem), problem, output_, indices);
    } else {
      throw std::logic_error("only the authority evaluates single elements of a graph");
    }
  }

  void evaluate_one(const Problem& problem, std::int64_t index, Sink<Real>& sink) const override {
    if constexpr (std::is_same_v<Real, double>) {
      screen_element(schedule_of(problem), problem, output_, index, sink);
    } else {
      Formula<Real>::evaluate_one(problem, index, sink);
    }
  }

  [[nodiscard]] std::int64_t work(const Case& test, std::int64_t index) const override {
    return std::llround(std::min(plan_for(test, index).terms, 0x1p60));
  }

  [[nodiscard]] std::int64_t cost(const Case& test, std::int64_t index) const override {
    const Plan plan = plan_for(test, index);
    return std::llround(std::min(std::max(plan.cost, plan.terms), 0x1p60));
  }

 private:
  [[nodiscard]] Schedule schedule_of(const Problem& problem) const {
    return {graph_of_(problem.test), problem.test, problem.outputs != nullptr};
  }

  [[nodiscard]] Plan plan_for(const Case& test, std::int64_t index) const {
    const Schedule schedule(graph_of_(test), test);
    const int node = schedule.graph().outputs[output_].node;
    const Part element{node, element_at(schedule[node].extents, index)};
    return plan_of(schedule, {&element, 1}, [](int, const Region&) { return false; });
  }

  GraphOf graph_of_;
  int output_;
};

/// The first few elements of each input that an element of an output is made from.
std::vector<Source> sources_of(const Schedule& schedule, int output, std::int64_t index) {
  constexpr std::size_t most_each = 8;
  const int result = schedule.graph().outputs[output].node;
  std::map<int, std::vector<Coordinates>, std::greater<>> wanted;
  wanted[result] = {element_at(schedule[result].extents, index).first};
  std::vector<Source> sources;
  for (auto& [number, positions] : wanted) {
    std::ranges::sort(positions, std::greater());
    for (const Coordinates& position : positions) {
      if (const Node& node = schedule.node(number); node.kind == Kind::input) {
        sources.push_back({node.index, Placement::of({position}, schedule.whole(number)).offset});
      }
      for (const Part& part : schedule.needs(number, {position})) {
        std::vector<Coordinates>& own = wanted[part.node];
        for (std::int64_t k = 0; k < part.region.size() && own.size() < most_each; ++k) {
          Coordinates at = element_at(part.region.count, k).first;
          std::ranges::transform(at, part.region.first, at.begin(), std::plus());
          if (std::ranges::count(own, at) == 0) {
            own.push_back(at);
          }
        }
      }
    }
  }
  std::ranges::reverse(sources);
  return sources;
}

Oracle oracle_of(const GraphOf& graph_of, int output, Content content) {
  Oracle oracle;
  if (is_discrete(content)) {
    std::get<FormulaOf<std::int64_t>>(oracle.formulas) =
        std::make_shared<GraphFormula<std::int64_t>>(graph_of, output);
  } else {
    oracle = make_oracle([&]<class Real>(Real) -> FormulaOf<Real> {
      return std::make_shared<GraphFormula<Real>>(graph_of, output);
    });
  }
  oracle.graph_of = graph_of;
  oracle.sources = [graph_of, output](const Problem& problem, std::int64_t index) {
    return sources_of(Schedule(graph_of(problem.test), problem.test), output, index);
  };
  return oracle;
}

}  // namespace

Op op_of(Signature signature, const GraphOf& graph_of) {
  const Content first = signature.outputs.front().content;
  Op op(std::move(signature), oracle_of(graph_of, 0, first));
  op.signature.takes_integers = false;
  for (int output = 1; output < std::ssize(op.signature.outputs); ++output) {
    op.oracles.push_back(oracle_of(graph_of, output, op.signature.outputs[output].content));
  }
  return op;
}

}  // namespace ulpfuzz::traced
