#include "oracles/traced/run/evaluator.hpp"

#include "core/case/work.hpp"
#include "oracles/traced/run/pointwise.hpp"

namespace ulpfuzz::traced {
namespace {

/// Of one fold, over all its checkpoints. This bounds their memory.
constexpr std::int64_t most_lines_kept = 1 << 18;

template <class Real>
Block<Real> blank_block(std::int64_t count) {
  return {Tile<Real>(count), Tile<BoundOf<Real>>(count), Tile<BoundOf<Real>>(count)};
}

template <class Real>
Block<Real> completed(Block<Real> block) {
  block.reach = reach_of(block.value);
  if (const auto first = block.terms[0]; !any_of(block.terms, [=](auto n) { return n != first; })) {
    block.terms = {1, first};
  }
  return block;
}

}  // namespace

template <class Real>
Setting<Real>::Setting(const Schedule& steps, const Problem& posed)
    : schedule(steps),
      problem(posed),
      reader(posed),
      precision(Rule(posed.budget, steps.dtype), steps[steps.result].most_terms,
                scale_factor(steps.graph.nodes[steps.result])) {}

template <class Real>
void Setting<Real>::fold_long_lines() {
  const auto affordable = static_cast<double>(sample_effort(problem.test));
  for (int number = 0; number <= schedule.result; ++number) {
    const Node& node = schedule.graph.nodes[number];
    if (!is_fold(node.kind) || !schedule[number].is_needed) {
      continue;
    }
    const Region whole{{}, schedule[node.operands[0]].extents};
    const double effort = schedule.effort(number);
    if (effort > tile_elements && (effort <= affordable || !problem.may_sample) &&
        whole.size() > 0 && whole.along(node.index, 0, 1).size() <= most_lines_kept &&
        schedule.terms_behind(number) > 2 * tile_elements) {
      fold_lines(number, effort / static_cast<double>(whole.size()));
    }
  }
}

template <class Real>
void Setting<Real>::fold_lines(int node, double terms_a_step) {
  const Node& fold = schedule.graph.nodes[node];
  const Region whole{{}, schedule[fold.operands[0]].extents};
  const Region lines = whole.along(fold.index, 0, 1);
  const std::int64_t count = lines.size();
  const std::int64_t length = whole.count[fold.index];

  // A task takes some lines through one interval.
  const double steps_a_task = std::max(static_cast<double>(max_box_elements) / terms_a_step, 1.0);
  const std::int64_t columns = std::min(volume(whole.count, fold.index + 1), tile_columns);
  const std::int64_t wanted =
      std::llround(steps_a_task) / columns / (fold.kind == Kind::scan ? 16 : 1);
  const std::int64_t interval =
      std::min(std::max(wanted, divide_up(length, most_lines_kept / count)), length);
  const std::int64_t intervals = divide_up(length, interval);
  const Grid groups(lines, std::max(std::llround(steps_a_task) / interval, 1LL * columns), -1, 1);

  std::vector<Line<Real>> all(intervals * count, Line<Real>(fold.fold));
  problem.executor.for_each(intervals * groups.size(), [&](std::int64_t task, int /*thread*/) {
    const Region group = groups[task / intervals];
    const std::int64_t first = task % intervals * interval;
    Evaluator<Real>(*this).absorb(
        node, group.along(fold.index, first, std::min(interval, length - first)),
        &all[task % intervals * count + Placement::of(group, lines).offset]);
  });
  const typename Line<Real>::Manner manner(fold, schedule[node], precision);
  for (std::int64_t i = count; i < std::ssize(all); ++i) {
    Line<Real> so_far = all[i - count];
    so_far.merge(manner, all[i]);
    all[i] = so_far;
  }
  checkpoints[node] = fold.kind == Kind::scan ? Checkpoints{interval, std::move(all)}
                                              : Checkpoints{length, {all.end() - count, all.end()}};
}

template <class Real>
Evaluator<Real>::Evaluator(const Setting<Real>& setting)
    : setting_(setting), schedule_(setting.schedule), memory_(schedule_.result + 1) {}

template <class Real>
SharedBlock<Real> Evaluator<Real>::block(int node, const Region& region) {
  auto& blocks = memory_[node].blocks;
  for (const auto& [known, block] : blocks) {
    if (known == region) {
      return block;
    }
  }
  if (blocks.size() == (is_fold(schedule_.graph.nodes[node].kind) ? 4 : 2)) {
    blocks.pop_back();
  }
  return blocks.emplace_front(region, evaluate(node, region)).second;
}

template <class Real>
SharedBlock<Real> Evaluator<Real>::evaluate(int node, const Region& region) {
  const Kind kind = schedule_.graph.nodes[node].kind;
  if (is_pointwise(kind)) {
    return pointwise(node, region);
  }
  if (kind >= Kind::arrange && kind != Kind::join) {
    return moved(node, region);
  }
  if (is_fold(kind)) {
    return std::make_shared<Block<Real>>(kind == Kind::scan ? scanned(node, region)
                                                            : reduced(node, region));
  }
  return std::make_shared<Block<Real>>(kind == Kind::join ? joined(node, region)
                                                          : leaf(node, region));
}

template <class Real>
Block<Real> Evaluator<Real>::leaf(int node, const Region& region) const {
  using Bound = BoundOf<Real>;
  const Node& own = schedule_.graph.nodes[node];
  const Step& step = schedule_[node];
  const FloatFormat& compute = setting_.precision.compute;
  Block<Real> block;
  bool is_rounded = false;  // on its way into the compute type
  if (own.kind == Kind::input) {
    const Placement placement = Placement::of(region, {{}, step.extents});
    if (const std::optional<Box> box = placement.box()) {
      block.value = setting_.reader.values(own.index, Piece{*box});
    } else {
      const auto shifted = [offset = placement.offset](std::int64_t i) { return i + offset; };
      block.value = setting_.reader.values(
          own.index, elementwise(shifted, indices_of(Range{0, region.size()}, placement.map())));
    }
    is_rounded = setting_.problem.test.inputs[own.index].dtype == Dtype::f64 && compute.width < 64;
  } else if (own.kind == Kind::positions) {
    block.value = converted<Real>(indices_of(Range{region.first[0], region.count[0]}));
  } else {
    block.value = {1, Real(step.number)};
    is_rounded = !own.is_whole && round_to(compute, step.number) != step.number;
  }
  block.error = Tile<Bound>(block.value.size(), 0);
  for (int i = 0; is_rounded && i < block.value.size(); ++i) {
    const Bound size = magnitude(static_cast<Bound>(block.value[i]));
    block.error[i] =
        size > 0 && size < infinity ? at_least<Bound>(size, setting_.precision.tiny) : 0;
  }
  block.reach = reach_of(block.value);
  return block;
}

template <class Real>
SharedBlock<Real> Evaluator<Real>::pointwise(int node, const Region& region) {
  const Node& own = schedule_.graph.nodes[node];
  std::array<SharedBlock<Real>, most_factors> operands;
  for (int i = 0; i < std::ssize(own.operands); ++i) {
    const Region part = schedule_.needs(node, i, region);
    operands.at(i) = block(own.operands[i], part);
    if (part.count != region.count) {
      operands.at(i) = gathered(operands.at(i), Placement::of(region, part));
    }
  }
  if (own.kind == Kind::round && !schedule_[node].dtype) {
    return operands[0];
  }
  return std::make_shared<Block<Real>>(pointwise_block<Real>(
      own, schedule_[node], setting_.precision, std::span(operands).first(own.operands.size())));
}

template <class Real>
SharedBlock<Real> Evaluator<Real>::moved(int node, const Region& region) {
  const Node& own = schedule_.graph.nodes[node];
  const Region part = schedule_.needs(node, 0, region);
  const Coordinates strides = Placement::of(part, part).strides;
  const int last = own.rank() - 1;
  Placement placement{0, region.count, strides};
  if (own.kind == Kind::arrange) {
    for (int axis = 0; axis <= last; ++axis) {
      placement.strides[axis] = own.sources[axis] < 0 ? 0 : strides[own.sources[axis]];
    }
  } else if (own.kind == Kind::slice) {
    placement.offset = own.step < 0 ? (part.count[own.index] - 1) * strides[own.index] : 0;
    placement.strides[own.index] *= own.step;
  } else if (own.kind == Kind::split) {
    placement.strides[last - 1] = schedule_[node].extents[last];
    placement.strides[last] = 1;
  } else {
    placement.offset = region.first[last] % part.count[last + 1];
    placement.strides[last] = 1;
  }
  return gathered(block(own.operands[0], part), placement);
}

template <class Real>
Block<Real> Evaluator<Real>::joined(int node, const Region& region) {
  const Node& own = schedule_.graph.nodes[node];
  Block<Real> result = blank_block<Real>(region.size());
  const std::int64_t pitch = volume(region.count, own.index);
  std::int64_t lead = 0;
  for (int side = 0; side < 2; ++side) {
    const Region part = schedule_.needs(node, side, region);
    const std::int64_t run = volume(part.count, own.index);
    const SharedBlock<Real> source = run == 0 ? nullptr : block(own.operands[side], part);
    const bool has_sets = source != nullptr && !source->possible.empty();
    if (has_sets && result.possible.empty()) {
      result.possible = {region.size(), ValueSet<BoundOf<Real>>()};
    }
    for (std::int64_t from = 0, to = lead; from < part.size(); from += run, to += pitch) {
      for (std::int64_t i = 0; i < run; ++i) {
        result.value[to + i] = source->value[from + i];
        result.error[to + i] = source->error[from + i];
        result.terms[to + i] = source->terms[source->terms.size() == 1 ? 0 : from + i];
      }
      if (has_sets) {
        std::copy_n(&source->possible[from], run, &result.possible[to]);
      }
    }
    lead += run;
  }
  return completed(std::move(result));
}

template <class Real>
void Evaluator<Real>::absorb(int node, const Region& terms, Line<Real>* lines) {
  const Node& fold = schedule_.graph.nodes[node];
  const typename Line<Real>::Manner manner(fold, schedule_[node], setting_.precision);
  const Region all_lines = terms.along(fold.index, 0, 1);
  const Grid tiles(terms, tile_elements, fold.index, tile_columns);
  for (std::int64_t number = 0; number < tiles.size(); ++number) {
    setting_.problem.executor.check();
    const Region tile = tiles[number];
    const SharedBlock<Real> source = block(fold.operands[0], tile);
    Line<Real>* line = lines + Placement::of(tile.along(fold.index, 0, 1), all_lines).offset;
    const auto steps = static_cast<int>(tile.count[fold.index]);
    const auto columns = static_cast<int>(volume(tile.count, fold.index + 1));
    for (int first = 0; first < source->value.size(); first += steps * columns) {
      for (int column = 0; column < columns; ++column) {
        (line++)->add(manner, *source, first + column, steps, columns);
      }
    }
  }
}

/// From the nearest checkpoint, if there is one.
template <class Real>
std::vector<Line<Real>> Evaluator<Real>::lines_before(int node, const Region& lines,
                                                      std::int64_t position) {
  const Node& fold = schedule_.graph.nodes[node];
  std::vector<Line<Real>> states(lines.size(), Line<Real>(fold.fold));
  std::int64_t reached = 0;
  if (const auto found = setting_.checkpoints.find(node);
      found != setting_.checkpoints.end() && position >= found->second.interval) {
    const auto& [interval, kept] = found->second;
    const Region all = Region{{}, schedule_[node].extents}.along(fold.index, 0, 1);
    const Placement placement = Placement::of(lines, all);
    reached = position / interval * interval;
    for_each_run(placement.map(), placement.offset + (position / interval - 1) * all.size(),
                 [&](std::int64_t to, std::int64_t from, std::int64_t stride, int count) {
                   for (int i = 0; i < count; ++i) {
                     states[to + i] = kept[from + i * stride];
                   }
                 });
  }
  if (reached < position) {
    absorb(node, lines.along(fold.index, reached, position - reached), states.data());
  }
  return states;
}

template <class Real>
Block<Real> Evaluator<Real>::reduced(int node, const Region& region) {
  const Node& fold = schedule_.graph.nodes[node];
  const typename Line<Real>::Manner manner(fold, schedule_[node], setting_.precision);
  const std::vector<Line<Real>> lines =
      lines_before(node, region, schedule_[fold.operands[0]].extents[fold.index]);
  Block<Real> result = blank_block<Real>(region.size());
  for (std::int64_t i = 0; i < std::ssize(lines); ++i) {
    lines[i].put(manner, result, i);
  }
  return completed(std::move(result));
}

template <class Real>
Block<Real> Evaluator<Real>::scanned(int node, const Region& region) {
  const Node& fold = schedule_.graph.nodes[node];
  const typename Line<Real>::Manner manner(fold, schedule_[node], setting_.precision);
  const std::int64_t first = region.first[fold.index];
  const std::int64_t steps = region.count[fold.index];
  const std::int64_t columns = volume(region.count, fold.index + 1);
  Memory& memory = memory_[node];
  if (memory.lines.empty() || memory.next != region.along(fold.index, first, 1)) {
    memory.lines = lines_before(node, region.along(fold.index, 0, 1), first);
  }
  memory.next = region.along(fold.index, first + steps, 1);

  const SharedBlock<Real> source = block(fold.operands[0], region);
  Block<Real> result = blank_block<Real>(region.size());
  for (std::int64_t number = 0; number < std::ssize(memory.lines); ++number) {
    Line<Real>& line = memory.lines[number];
    const std::int64_t start = number / columns * steps * columns + number % columns;
    for (std::int64_t i = start; i < start + steps * columns; i += columns) {
      line.add(manner, *source, static_cast<int>(i), 1, 1);
      line.put(manner, result, i);
    }
  }
  return completed(std::move(result));
}

template class Setting<double>;
template class Setting<Extended>;
template class Setting<Multi>;
template class Evaluator<double>;
template class Evaluator<Extended>;
template class Evaluator<Multi>;

}  // namespace ulpfuzz::traced
