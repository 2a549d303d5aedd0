// Takes the states of a line op over the tiles of a case, on all cores.
#pragma once

#include <map>

#include "oracles/evaluate/lines.hpp"
#include "oracles/evaluate/sample.hpp"

namespace ulpfuzz {

/// One evaluation of one case.
template <class Real>
class LineWalk {
 public:
  using State = std::unique_ptr<LineState<Real>>;

  LineWalk(const Problem& problem, LineKind kind, MakeLineState<Real> make_state,
           const LineGeometry& geometry)
      : problem_(problem),
        executor_(problem.executor),
        reader_(problem),
        geometry_(geometry),
        plan_(geometry, kind),
        kind_(kind),
        make_state_(make_state) {}

  /// Has `evaluate_all` give a `Statistic` of the lines too. False if it is none, or if the lines
  /// are split, or so short that a slab has too many for a tile.
  bool take_along(MakeLineState<Real> make_state, const WithSink<Real>& with_sink) {
    constexpr std::int64_t most_lines = 8192;
    if (kind_ != LineKind::normalisation || plan_.slabs() == 0 || plan_.length() == 0 ||
        plan_.segments() > 1 || plan_.lines_of(plan_.slab(0, 0)).count > most_lines ||
        dynamic_cast<Statistic<Real>*>(make_state(reader_, {0, 1}).get()) == nullptr) {
      return false;
    }
    statistics_.push_back({make_state, &with_sink});
    return true;
  }

  void evaluate_all(const WithSink<Real>& with_sink) {
    if (plan_.slabs() == 0 || (plan_.length() == 0 && kind_ != LineKind::reduction)) {
      return;
    }
    if (geometry_.has_own_terms) {
      reader_.remember_inputs();
    } else if (kind_ == LineKind::normalisation && geometry_.outer > 1) {
      reader_.remember_inputs(std::min<std::int64_t>(plan_.length(), 1 << 20));  // The weights.
    }
    const auto terms = static_cast<double>(geometry_.outer * geometry_.inner) * plan_.length();
    const auto span = [this](std::int64_t number) {
      const Block slab = plan_.slab(number, 0);
      const std::int64_t plane = plan_.length() * geometry_.inner;
      return kind_ == LineKind::reduction
                 ? plan_.lines_of(slab)
                 : Range{slab.outers.first * plane, slab.outers.count * plane};
    };
    const std::vector<std::int64_t> slabs =
        sample_of(problem_, {plan_.slabs(), plan_.lines_of(plan_.slab(0, 0)).count,
                             geometry_.may_sample ? terms : 0, span});
    if (plan_.segments() > 1) {
      evaluate_split(slabs, with_sink);
      return;
    }
    executor_.for_each(std::ssize(slabs), [&](std::int64_t i, int thread) {
      const Block slab = plan_.slab(slabs[i], 0);
      const Range lines = plan_.lines_of(slab);
      std::vector<State> statistics;
      for (const Along& along : statistics_) {
        statistics.push_back(along.make_state(reader_, lines));
      }
      with_sink(thread, [&](Sink<Real>& sink) { evaluate_slab(slab, sink, statistics); });
      for (std::size_t k = 0; k < statistics.size(); ++k) {
        (*statistics_[k].with_sink)(thread, [&](Sink<Real>& sink) {
          sink.open({lines.first, lines.count});
          sink.take({lines.first, lines.count}, statistics[k]->finish());
        });
      }
    });
  }

  /// Calls for one line must come in the order of a scan.
  Expected<Real> evaluate_one(std::int64_t index) {
    const Block element = kind_ == LineKind::reduction ? plan_.line(index) : plan_.element(index);
    Seen& seen = seen_[plan_.lines_of(element).first];
    if (!seen.state) {
      seen.state = fresh(element);
    }
    const std::int64_t step = element.steps.first;
    const std::int64_t before = is_reversed() ? plan_.length() - 1 - step : step;
    const std::int64_t needed = is_scan() ? before : plan_.length();
    const Range unseen{is_reversed() ? step + 1 : seen.steps, needed - seen.steps};
    absorb_on_all_cores(*seen.state, {element.outers, unseen, element.columns});
    seen.steps = needed + (is_scan() ? 1 : 0);
    if (kind_ == LineKind::reduction) {
      return seen.state->finish();
    }
    const TilePlace place = place_of(element);
    return seen.state->emit(read(place), place, false);
  }

 private:
  struct Seen {
    State state;
    std::int64_t steps = 0;
  };

  struct Along {
    MakeLineState<Real> make_state;
    const WithSink<Real>* with_sink;
  };

  [[nodiscard]] bool is_reversed() const { return kind_ == LineKind::reverse_scan; }
  [[nodiscard]] bool is_scan() const { return kind_ == LineKind::scan || is_reversed(); }

  [[nodiscard]] State fresh(const Block& group) const {
    return make_state_(reader_, plan_.lines_of(group));
  }

  [[nodiscard]] TilePlace place_of(const Block& tile) const {
    return {tile.shape(),
            plan_.lines_of(tile),
            tile.steps,
            {plan_.elements_of(tile), &geometry_.order}};
  }

  [[nodiscard]] Tile<Real> read(const TilePlace& place) const {
    return geometry_.has_own_terms ? Tile<Real>() : reader_.values(0, place.piece);
  }

  [[nodiscard]] Box outputs_of(const Block& block) const {
    const Range lines = plan_.lines_of(block);
    return kind_ == LineKind::reduction ? Box{lines.first, lines.count} : plan_.elements_of(block);
  }

  template <class Visit>
  void for_each_part(const Block& block, std::int64_t steps, Visit visit) const {
    const std::int64_t parts = divide_up(block.steps.count, steps);
    for (std::int64_t i = 0; i < parts; ++i) {
      const Range part = part_of(block.steps, steps, is_reversed() ? parts - 1 - i : i);
      visit(Block{block.outers, part, block.columns});
    }
  }

  void absorb(LineState<Real>& state, const Block& group, std::int64_t tile_steps) const {
    for_each_part(group, tile_steps, [&](const Block& tile) {
      executor_.check();
      const TilePlace place = place_of(tile);
      state.absorb(read(place), place);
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
      absorb(*parts[part], block, 256);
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
        sink.open(outputs_of(window));
      }
      for_each_part(window, plan_.tile_steps(), [&](const Block& tile) {
        const TilePlace place = place_of(tile);
        sink.take(outputs_of(tile), state.emit(read(place), place, false));
      });
    });
  }

  /// Whether a slab's results can be fetched all at once.
  [[nodiscard]] bool fits_window() const {
    return kind_ == LineKind::reduction || plan_.window_steps() >= plan_.length();
  }

  void evaluate_slab(const Block& slab, Sink<Real>& sink, std::span<const State> statistics) const {
    if (fits_window()) {
      sink.open(outputs_of(slab));
    }
    for (std::int64_t number = 0; number < plan_.groups(slab); ++number) {
      const Block group = plan_.group(slab, number);
      const State state = fresh(group);
      if (kind_ == LineKind::normalisation && plan_.tile_steps() == plan_.length()) {
        const TilePlace place = place_of(group);
        const Tile<Real> x = read(place);
        state->absorb(x, place);
        sink.take(outputs_of(group), state->emit(x, place, true));
      } else {
        if (!is_scan()) {
          absorb(*state, group, plan_.tile_steps());
        }
        emit(*state, group, sink);
      }
      for (const State& statistic : statistics) {
        dynamic_cast<Statistic<Real>&>(*statistic)
            .adopt(*state, plan_.lines_of(group).first - plan_.lines_of(slab).first);
      }
    }
  }

  /// A slab whose lines are long enough to split is a single group.
  void evaluate_split(const std::vector<std::int64_t>& slabs,
                      const WithSink<Real>& with_sink) const {
    const std::int64_t segments = plan_.segments();
    const auto block_of = [&](std::int64_t i) {
      return plan_.slab(slabs[i / segments],
                        is_reversed() ? segments - 1 - i % segments : i % segments);
    };
    std::vector<State> states(slabs.size() * segments);
    executor_.for_each(std::ssize(states), [&](std::int64_t task, int /*thread*/) {
      states[task] = fresh(block_of(task));
      absorb(*states[task], block_of(task), plan_.tile_steps());
    });
    for (std::int64_t first = 0; first < std::ssize(states); first += segments) {
      carry(std::span(states).subspan(first, segments), block_of(first));
    }
    executor_.for_each(std::ssize(states), [&](std::int64_t task, int thread) {
      if (kind_ != LineKind::reduction || task % segments == 0) {
        with_sink(thread, [&](Sink<Real>& sink) {
          if (fits_window()) {
            sink.open(outputs_of(block_of(task)));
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
    if (!is_scan()) {
      std::ranges::generate(segments, snapshot);
    }
  }

  const Problem& problem_;
  Executor& executor_;
  Reader<Real> reader_;
  LineGeometry geometry_;
  LinePlan plan_;
  LineKind kind_;
  MakeLineState<Real> make_state_;
  std::vector<Along> statistics_;
  std::map<std::int64_t, Seen> seen_;
};

}  // namespace ulpfuzz
