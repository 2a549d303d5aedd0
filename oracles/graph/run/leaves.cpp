#include "oracles/graph/run/leaves.hpp"

#include "core/util/random_word.hpp"
#include "oracles/graph/run/pointwise.hpp"
#include "oracles/judge/window.hpp"

namespace ulpfuzz::traced {
namespace {

template <class Real>
Tile<Real> input_values(const Reader<Real>& reader, int input, const Placement& placement) {
  const std::optional<Box> box = placement.box();
  return box ? reader.values(input, Piece{*box}) : reader.values(input, offsets_of(placement));
}

template <class Real>
Tile<Real> stored_values(const Problem& problem, int output, const Region& region,
                         const Region& whole, int thread) {
  const Dtype dtype = problem.test.outputs[output].dtype;
  Tile<Real> values(region.size());
  const Grid boxes = Grid::of_boxes(region, whole, max_box_elements);
  for (std::int64_t number = 0; number < boxes.size(); ++number) {
    const Box box = Placement::of(boxes[number], whole).box().value();
    const Tile<std::uint64_t> bits =
        Window(box, problem.outputs->fetch(thread, output, box), dtype).bits(box);
    const Indices places = offsets_of(Placement::of(boxes[number], region));
    for (int i = 0; i < bits.size(); ++i) {
      values[places[i]] = is_integer(dtype) ? static_cast<double>(wrap_integer(dtype, bits[i]))
                                            : decode(format_of(dtype), bits[i]);
    }
  }
  return values;
}

/// One draw for each element. They are lost, since a kernel draws others.
template <class Real>
Block<Real> drawn_block(const Setting<Real>& setting, const Part& part) {
  const Indices indices = offsets_of(Placement::of(part.region, setting.schedule.whole(part.node)));
  const std::uint64_t key = random_word(setting.problem.test.seed, part.node);
  Block<Real> block{Tile<Real>(indices.size())};
  for (int i = 0; i < block.size(); ++i) {
    block.value[i] = static_cast<double>(random_word(key, indices[i]) >> 11) * 0x1p-53;
  }
  if constexpr (has_errors<Real>) {
    for (int i = 0; i < block.size(); ++i) {
      lose(block, i, ValueSet<Real>::between(0, 1), setting.precision.forms);
    }
  }
  return block;
}

}  // namespace

template <class Real>
Block<Real> leaf_block(const Setting<Real>& setting, const Part& part, int thread) {
  const auto& [node, region] = part;
  const Node& own = setting.schedule.node(node);
  const Region whole = setting.schedule.whole(node);
  const Precision& precision = setting.precision;
  if (own.kind == Kind::random) {
    return drawn_block(setting, part);
  }
  Block<Real> block;
  if (own.kind == Kind::input) {
    block.value = input_values(setting.reader, own.index, Placement::of(region, whole));
  } else if (own.kind == Kind::stored) {
    block.value = stored_values<Real>(setting.problem, own.index, region, whole, thread);
  } else {
    block.value = Tile<Real>(region.size());
    for (int i = 0; i < block.size(); ++i) {
      const std::int64_t place = region.first[0] + i;
      block.value[i] = own.kind == Kind::positions ? static_cast<double>(place)
                       : own.kind == Kind::table   ? own.table[place]
                                                   : setting.schedule[node].number;
    }
  }
  if constexpr (has_errors<Real>) {
    measure(block);
    // A kernel rounds a constant, or an input in f64, on its way into the compute type.
    const bool may_be_wider = own.kind == Kind::input
                                  ? setting.problem.test.inputs[own.index].dtype == Dtype::f64
                                  : own.type == Type::real;
    if (may_be_wider && precision.compute.width < 64) {
      const Node conversion{.kind = Kind::narrow, .operands = {node}};
      const std::array<SharedBlock<Real>, 1> exact = {
          std::make_shared<Block<Real>>(std::move(block))};
      return pointwise_block<Real>({conversion, {.format = precision.compute}, precision, exact});
    }
  }
  return block;
}

template Block<double> leaf_block(const Setting<double>&, const Part&, int);
template Block<Extended> leaf_block(const Setting<Extended>&, const Part&, int);
template Block<Multi> leaf_block(const Setting<Multi>&, const Part&, int);

}  // namespace ulpfuzz::traced
