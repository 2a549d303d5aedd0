#include "oracles/evaluate/lines.hpp"

#include <map>

#include "oracles/evaluate/line_plan.hpp"

namespace ulpfuzz {
namespace {

/// One evaluation of one case.
template <class Real>
class LineWalk {
 public:
  using State = std::unique_ptr<LineState<Real>>;

  LineWalk(const Problem& problem, LineKind kind, MakeLineState<Real> make_state)
      : executor_(problem.executor),
        reader_(problem),
        plan_(problem.test, kind == LineKind::normalisation),
        kind_(kind),
        make_state_(make_state) {}

  void evaluate_all(const WithSink<Real>& with_sink) {
    if (plan_.segments() > 1) {
      evaluate_split(with_sink);
      return;
    }
    executor_.for_each(plan_.slabs(), [&](std::int64_t slab, int thread) {
      with_sink(thread, [&](Sink<Real>& sink) { evaluate_slab(plan_.slab(slab, 0), sink); });
    });
  }

  /// Calls for one line must come in ascending order.
  Expected<Real> evaluate_one(std::int64_t index) {
    const Block element = kind_ == LineKind::reduction ? plan_.line(index) : plan_.element(index);
    Seen& seen = seen_[plan_.lines_of(element).first];
    if (!seen.state) {
      seen.state = fresh(element);
    }
    const std::int64_t needed = kind_ == LineKind::scan ? element.steps.first : plan_.length();
    absorb_on_all_cores(*seen.state,
                        {element.outers, {seen.steps, needed - seen.steps}, element.columns});
    seen.steps = needed + (kind_ == LineKind::scan ? 1 : 0);
    return kind_ == LineKind::reduction ? seen.state->finish()
                                        : seen.state->emit(read(element), element.shape(), false);
  }

 private:
  struct Seen {
    State state;
    std::int64_t steps = 0;
  };

  [[nodiscard]] State fresh(const Block& group) const {
    return make_state_(reader_, plan_.lines_of(group));
  }

  [[nodiscard]] Tile<Real> read(const Block& tile) const {
    return reader_.values(0, indices_of(plan_.elements_of(tile), plan_.input_order()));
  }

  [[nodiscard]] Box outputs_of(const Block& block) const {
    const Range lines = plan_.lines_of(block);
    return kind_ == LineKind::reduction ? Box{lines.first, lines.count} : plan_.elements_of(block);
  }

  template <class Visit>
  static void for_each_part(const Block& block, std::int64_t steps, Visit visit) {
    for (std::int64_t part = 0; part * steps < block.steps.count; ++part) {
      visit(Block{block.outers, part_of(block.steps, steps, part), block.columns});
    }
  }

  void absorb(LineState<Real>& state, const Block& group) const {
    for_each_part(group, plan_.tile_steps(), [&](const Block& tile) {
      executor_.check();
      state.absorb(read(tile), tile.shape());
    });
  }

  void absorb_on_all_cores(LineState<Real>& state, const Block& line) const {
    constexpr std::int64_t most_parts = 64;
    const std::int64_t steps =
        std::max<std::int64_t>(divide_up(line.steps.count, most_parts), 1024);
    std::vector<State> parts(divide_up(line.steps.count, steps));
    executor_.for_each(std::ssize(parts), [&](std::int64_t part, int /*thread*/) {
      const Block block{line.outers, part_of(line.steps, steps, part), line.columns};
      parts[part] = fresh(line);
      for_each_part(block, 256, [&](const Block& tile) {
        executor_.check();
        parts[part]->absorb(read(tile), tile.shape());
      });
    });
    for (const State& part : parts) {
      state.merge(*part);
    }
  }

  /// Gives the results of a group whose state is ready for them.
  void emit(LineState<Real>& state, const Block& group, Sink<Real>& sink) const {
    if (kind_ == LineKind::reduction) {
      sink.take(outputs_of(group), state.finish());
      return;
    }
    for_each_part(group, plan_.window_steps(), [&](const Block& window) {
      executor_.check();
      if (!fits_window()) {
        sink.open(0, outputs_of(window));
      }
      for_each_part(window, plan_.tile_steps(), [&](const Block& tile) {
        sink.take(outputs_of(tile), state.emit(read(tile), tile.shape(), false));
      });
    });
  }

  /// Whether a slab's results can be fetched all at once.
  [[nodiscard]] bool fits_window() const {
    return kind_ == LineKind::reduction || plan_.window_steps() >= plan_.length();
  }

  void evaluate_slab(const Block& slab, Sink<Real>& sink) const {
    if (fits_window()) {
      sink.open(0, outputs_of(slab));
    }
    for (std::int64_t number = 0; number < plan_.groups(slab); ++number) {
      const Block group = plan_.group(slab, number);
      const State state = fresh(group);
      if (kind_ == LineKind::normalisation && plan_.tile_steps() == plan_.length()) {
        const Tile<Real> x = read(group);
        state->absorb(x, group.shape());
        sink.take(outputs_of(group), state->emit(x, group.shape(), true));
        continue;
      }
      if (kind_ != LineKind::scan) {
        absorb(*state, group);
      }
      emit(*state, group, sink);
    }
  }

  /// A slab whose lines are long enough to split is a single group.
  void evaluate_split(const WithSink<Real>& with_sink) const {
    const std::int64_t segments = plan_.segments();
    const auto block_of = [&](std::int64_t i) { return plan_.slab(i / segments, i % segments); };
    std::vector<State> states(plan_.slabs() * segments);
    executor_.for_each(std::ssize(states), [&](std::int64_t task, int /*thread*/) {
      states[task] = fresh(block_of(task));
      absorb(*states[task], block_of(task));
    });
    for (std::int64_t slab = 0; slab < plan_.slabs(); ++slab) {
      carry(std::span(states).subspan(slab * segments, segments), plan_.slab(slab, 0));
    }
    executor_.for_each(std::ssize(states), [&](std::int64_t task, int thread) {
      if (kind_ != LineKind::reduction || task % segments == 0) {
        with_sink(thread, [&](Sink<Real>& sink) {
          if (fits_window()) {
            sink.open(0, outputs_of(block_of(task)));
          }
          emit(*states[task], block_of(task), sink);
        });
      }
    });
  }

  /// Replaces each segment's state by what its results need: all before it, or the whole line.
  void carry(std::span<State> segments, const Block& group) const {
    const State total = fresh(group);
    const auto snapshot = [&] {
      State copy = fresh(group);
      copy->merge(*total);
      return copy;
    };
    for (State& segment : segments) {
      const State own = std::exchange(segment, snapshot());
      total->merge(*own);
    }
    if (kind_ != LineKind::scan) {
      std::ranges::generate(segments, snapshot);
    }
  }

  Executor& executor_;
  Reader<Real> reader_;
  LinePlan plan_;
  LineKind kind_;
  MakeLineState<Real> make_state_;
  std::map<std::int64_t, Seen> seen_;
};

template <class Real>
class LineFormula final : public Formula<Real> {
 public:
  LineFormula(LineKind kind, MakeLineState<Real> make_state)
      : kind_(kind), make_state_(make_state) {}

  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    if (element_count(problem.test.outputs.front().shape) > 0) {
      LineWalk<Real>(problem, kind_, make_state_).evaluate_all(with_sink);
    }
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, int /*output*/,
      std::span<const std::int64_t> indices) const override {
    LineWalk<Real> walk(problem, kind_, make_state_);
    std::vector<Expected<Real>> results;
    for (const std::int64_t index : indices) {
      results.push_back(walk.evaluate_one(index));
    }
    return results;
  }

  [[nodiscard]] std::int64_t work(const Case& test, int /*output*/,
                                  std::int64_t index) const override {
    const LinePlan plan(test, false);
    return kind_ == LineKind::scan ? plan.element(index).steps.first + 1 : plan.length();
  }

 private:
  LineKind kind_;
  MakeLineState<Real> make_state_;
};

}  // namespace

template <class Real>
FormulaOf<Real> line_formula(LineKind kind, MakeLineState<Real> make_state) {
  return std::make_shared<LineFormula<Real>>(kind, make_state);
}

template FormulaOf<double> line_formula(LineKind, MakeLineState<double>);
template FormulaOf<Extended> line_formula(LineKind, MakeLineState<Extended>);
template FormulaOf<Multi> line_formula(LineKind, MakeLineState<Multi>);
template FormulaOf<std::int64_t> line_formula(LineKind, MakeLineState<std::int64_t>);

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
