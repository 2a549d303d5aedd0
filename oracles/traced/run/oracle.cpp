// Makes an op like any other of a traced formula.
#include <map>

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/evaluate/sample.hpp"
#include "oracles/op.hpp"
#include "oracles/traced/run/evaluator.hpp"

namespace ulpfuzz::traced {
namespace {

/// Whether an error of 0 in the result is a claim that any sound kernel gives it exactly.
bool can_be_exact(const Graph& graph, int node) {
  while (graph.nodes[node].kind == Kind::arrange || graph.nodes[node].kind == Kind::round) {
    node = graph.nodes[node].operands[0];
  }
  return graph.nodes[node].roundings == 0 ||
         (is_fold(graph.nodes[node].kind) && graph.nodes[node].may_be_exact);
}

template <class Real>
class TracedFormula final : public Formula<Real> {
 public:
  TracedFormula(std::shared_ptr<const Graph> graph, int output)
      : graph_(std::move(graph)),
        output_(output),
        node_(graph_->outputs[output].node),
        factor_(scale_factor(graph_->nodes[node_])),
        can_be_exact_(can_be_exact(*graph_, node_)) {}

  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    const Schedule schedule(*graph_, problem.test, output_);
    const Region whole{{}, schedule[node_].extents};
    if (whole.size() == 0) {
      return;
    }
    Setting<Real> setting(schedule, problem);
    const double effort = schedule.effort(node_);
    const double terms_each = effort / static_cast<double>(whole.size());
    if (effort > tile_elements) {
      // Weights are read again for every row, and a contraction's factors again and again.
      const std::int64_t reused = std::llround(std::min(effort / 8, 0x1p20));
      setting.reader.remember_inputs(reused);
      setting.fold_long_lines();
    }
    const auto terms_a_task =
        static_cast<double>(task_elements(std::llround(std::min(effort, 0x1p60))));
    const int line = schedule.line_axis(node_);
    const Grid windows(whole, std::llround(std::max(terms_a_task / terms_each, 64.0)), line, 8);
    const std::vector<std::int64_t> chosen = sample(problem, whole, windows, schedule.cost());
    const std::int64_t tasks = chosen.empty() ? windows.size() : std::ssize(chosen);
    problem.executor.for_each(tasks, [&](std::int64_t task, int thread) {
      const Region window = windows[chosen.empty() ? task : chosen[task]];
      const Grid tiles(window, tile_elements, line, tile_columns);
      Evaluator<Real> evaluator(setting);
      with_sink(thread, [&](Sink<Real>& sink) {
        sink.open(box_of(window, whole));
        for (std::int64_t number = 0; number < tiles.size(); ++number) {
          const Region tile = tiles[number];
          sink.take(box_of(tile, whole),
                    expected(*evaluator.block(node_, tile), setting.precision));
        }
      });
    });
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    const Schedule schedule(*graph_, problem.test, output_);
    const Setting<Real> setting(schedule, problem);
    Evaluator<Real> evaluator(setting);
    std::vector<Expected<Real>> results;
    for (const std::int64_t index : indices) {
      results.push_back(expected(
          *evaluator.block(node_, element_at(schedule[node_].extents, index)), setting.precision));
    }
    return results;
  }

  [[nodiscard]] std::int64_t work(const Case& test, std::int64_t /*index*/) const override {
    return std::llround(std::min(Schedule(*graph_, test, output_).terms_behind(node_), 0x1p60));
  }

 private:
  static Box box_of(const Region& part, const Region& whole) {
    if (const std::optional<Box> box = Placement::of(part, whole).box()) {
      return *box;
    }
    throw std::logic_error("a part of a grid is no box");
  }

  /// None if every window is judged.
  static std::vector<std::int64_t> sample(const Problem& problem, const Region& whole,
                                          const Grid& windows, double effort) {
    if (!problem.may_sample || effort <= static_cast<double>(sample_effort(problem.test))) {
      return {};
    }
    std::vector<std::int64_t> chosen = sample_of(problem, {windows.size(), max_size, effort});
    for (const std::int64_t index : {(1LL << 31) - 1, 1LL << 31, (1LL << 32) - 1, 1LL << 32}) {
      if (index < whole.size()) {
        chosen.push_back(windows.number_of(element_at(whole.count, index).first));
      }
    }
    std::ranges::sort(chosen);
    chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
    return chosen;
  }

  [[nodiscard]] Expected<Real> expected(const Block<Real>& block,
                                        const Precision& precision) const {
    using Bound = BoundOf<Real>;
    const auto is_lost = [](Bound error) { return !(error < infinity); };
    const auto scale = [=, factor = factor_](Bound e) { return is_lost(e) ? 0 : e * factor; };
    Expected<Real> result{.exact = copy_of(block.value),
                          .scale = converted<Real>(elementwise(scale, block.error)),
                          .terms = converted<Real>(copy_of(block.terms)),
                          .exact_at_zero_scale = can_be_exact_};
    if (any_of(block.error, is_lost)) {
      const auto mark = [=](Bound error) { return Bound(is_lost(error) ? excused_always : 0); };
      result.excused = converted<Real>(elementwise(mark, block.error));
      result.permitted = Tile<ValueSet<Bound>>(block.value.size());
      for (int i = 0; i < block.value.size(); ++i) {
        if (is_lost(block.error[i])) {
          result.permitted[i] = possible_at(block, i, precision);
          measure_by_its_set(result, i, precision);
        }
      }
    }
    return result;
  }

  /// Takes an excused element's scale from the interval around its value, so that a wrong result
  /// can be measured. The value itself moves into that interval, since exp and pow cut theirs off.
  void measure_by_its_set(Expected<Real>& result, int i, const Precision& precision) const {
    using Bound = BoundOf<Real>;
    const auto value = static_cast<Bound>(result.exact[i]);
    if (!is_finite(value) || result.permitted[i].intervals().empty()) {
      return;
    }
    const Interval<Bound> around = result.permitted[i].interval_nearest_to(value);
    const Bound nearest = around.nearest_to(value);
    const Bound radius = std::min(nearest - around.low, around.high - nearest);
    result.exact[i] = nearest == value ? result.exact[i] : Real(nearest);
    result.scale[i] = is_finite(radius) ? radius / precision.widest : 0;
  }

  std::shared_ptr<const Graph> graph_;
  int output_;
  int node_;
  double factor_;
  bool can_be_exact_;
};

/// The first few elements of each input that an element of the result is made from.
std::vector<Source> sources_of(const Schedule& schedule, std::int64_t index) {
  constexpr std::size_t most_each = 8;
  std::vector<std::vector<Coordinates>> wanted(schedule.result + 1);
  wanted.back() = {element_at(schedule[schedule.result].extents, index).first};
  std::vector<Source> sources;
  for (int number = schedule.result; number >= 0; --number) {
    const Node& node = schedule.graph.nodes[number];
    std::ranges::sort(wanted[number], std::greater());
    for (const Coordinates& position : wanted[number]) {
      if (node.kind == Kind::input) {
        sources.push_back(
            {node.index, Placement::of({position}, {{}, schedule[number].extents}).offset});
      }
      for (int i = 0; i < std::ssize(node.operands); ++i) {
        Region part = schedule.needs(number, i, {position});
        if (node.kind == Kind::merge) {
          part = part.along(node.rank(), position[node.rank() - 1] % part.count[node.rank()], 1);
        }
        std::vector<Coordinates>& own = wanted[node.operands[i]];
        for (std::int64_t k = 0; k < part.size() && own.size() < most_each; ++k) {
          Coordinates at = element_at(part.count, k).first;
          std::ranges::transform(at, part.first, at.begin(), std::plus());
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

Oracle oracle_of(const std::shared_ptr<const Graph>& graph, int output) {
  Oracle oracle = make_oracle([&]<class Real>(Real) -> FormulaOf<Real> {
    return std::make_shared<TracedFormula<Real>>(graph, output);
  });
  oracle.sources = [graph, output](const Problem& problem, std::int64_t index) {
    return sources_of(Schedule(*graph, problem.test, output), index);
  };
  return oracle;
}

/// The steps alone, which are the same in two builds of a source, and can be in two languages.
std::string essence_of(std::string_view text) {
  std::string essence;
  for (std::string_view line : split(text, "\n")) {
    const bool is_step = !line.starts_with("at ") && !line.starts_with("about ");
    while (is_step && !trimmed(line).empty()) {
      essence.append(next_word(line)).append(" ");
    }
  }
  return essence;
}

}  // namespace
}  // namespace ulpfuzz::traced

namespace ulpfuzz {

void define_op(std::string_view text) {
  static std::map<std::string, std::pair<std::string, std::string>> defined;  // essence and place
  const auto graph = std::make_shared<const traced::Graph>(traced::read_graph(text));
  const auto earlier = defined.find(graph->name);
  if (earlier != defined.end() && earlier->second.first == traced::essence_of(text)) {
    return;
  }
  Op op(traced::signature_of(*graph), traced::oracle_of(graph, 0));
  for (int output = 1; output < std::ssize(graph->outputs); ++output) {
    op.oracles.push_back(traced::oracle_of(graph, output));
  }
  if (!enter_op(std::move(op))) {
    throw UsageError(
        fmt::format("{}: the op {} {}; give this one another name", graph->place, graph->name,
                    earlier == defined.end() ? "is built in"
                                             : "has another formula at " + earlier->second.second));
  }
  defined[graph->name] = {traced::essence_of(text), graph->place};
}

}  // namespace ulpfuzz
