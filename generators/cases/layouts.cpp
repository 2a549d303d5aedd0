#include "generators/cases/layouts.hpp"

#include <algorithm>
#include <numeric>

#include "core/case/dimensions.hpp"

namespace ulpfuzz {
namespace {

Shape draw_order(Draw& draw, int rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (rank >= 3 && draw.percent(30)) {  // channels last
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  } else if (rank >= 2 && draw.percent(40)) {
    std::swap(order[rank - 1], order[rank - 2]);
  } else {
    for (int i = rank - 1; i > 0; --i) {
      std::swap(order[i], order[draw.between(0, i)]);
    }
  }
  return order;
}

Layout draw_strides(Draw& draw, int rank, const Domain& domain, bool written, bool compact) {
  Layout layout{.step = Shape(rank, 1), .pad = Shape(rank, 0)};
  if (draw.percent(45)) {
    layout.order = draw_order(draw, rank);
  }
  const int gaps = compact ? 0 : 1;
  const int reversals = domain.negative_strides ? 1 : 0;
  for (auto changes = draw.weighted<int>({{45, 0}, {40, 1}, {15, 2}}); changes > 0; --changes) {
    const auto step = draw.weighted<std::int64_t>({{1, 1},
                                                   {30 * gaps, 2},
                                                   {10 * gaps, 3},
                                                   {25 * reversals, -1},
                                                   {10 * gaps * reversals, -2},
                                                   {written ? 0 : 20, 0}});
    layout.step[draw.between(0, rank - 1)] = step;
  }
  if (!compact && draw.percent(25)) {
    layout.pad[layout.order.empty() ? rank - 1 : layout.order.back()] = draw.log_between(1, 16);
  }
  return simplified(layout);
}

}  // namespace

void draw_layouts(Draw& draw, Case& test, const TargetInfo& target, const Signature& signature,
                  bool compact) {
  const Domain& domain = target.domain;
  if (domain.in_place && draw.percent(10)) {
    const std::int64_t chosen = draw.between(0, std::ssize(test.inputs) - 1);
    const Operand& input = test.inputs[chosen];
    const Operand& output = test.outputs.front();
    if (corresponds_to_output(signature.inputs[chosen], signature) && input.shape == output.shape &&
        input.dtype == output.dtype) {
      test.in_place = input.name;
    }
  }
  const bool strides = domain.strides && draw.percent(40);
  const bool offsets = domain.offsets && draw.percent(25);
  for (auto* operands : {&test.inputs, &test.outputs}) {
    if (operands == &test.outputs && target.own_outputs) {
      break;
    }
    for (Operand& operand : *operands) {
      const bool written = operands == &test.outputs || operand.name == test.in_place;
      if (strides && !operand.shape.empty() && draw.percent(65)) {
        operand.layout = draw_strides(draw, rank_of(operand.shape), domain, written, compact);
      }
      if (offsets && draw.percent(50)) {
        operand.layout.offset = draw.log_between(1, 15);
      }
    }
  }
}

void stretch_layout(Draw& draw, Case& test, const TargetInfo& target, std::int64_t span) {
  const bool output = (draw.percent(35) || test.inputs.front().shape.empty()) &&
                      !target.own_outputs && element_count(test.outputs.front().shape) > 1;
  Operand& operand = output ? test.outputs.front() : test.inputs.front();
  Shape axes;
  for (int axis = 0; axis < rank_of(operand.shape); ++axis) {
    if (operand.shape[axis] > 1) {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) {
    return;
  }
  // The stretched axis goes outermost, so that its stride times its last index is what is large.
  const std::int64_t axis = draw.one_of(axes);
  Layout layout{.order = Shape(operand.shape.size()), .step = Shape(operand.shape.size(), 1)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  std::rotate(layout.order.begin(), layout.order.begin() + axis, layout.order.begin() + axis + 1);
  const std::int64_t extent = operand.shape[axis];
  layout.step[axis] = span / (element_count(operand.shape) / extent * (extent - 1)) + 1;
  operand.layout = simplified(layout);
}

}  // namespace ulpfuzz
