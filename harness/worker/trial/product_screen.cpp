#include "harness/worker/trial/product_screen.hpp"

#include "core/case/attributes.hpp"
#include "core/case/work.hpp"
#include "oracles/evaluate/reader.hpp"
#include "oracles/judge/rule.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

void set_matmul_shapes(const Case& test, ProductTask& task) {
  const auto leading = [](const Operand& one) {
    return Shape(one.shape.begin(), one.shape.end() - 2);
  };
  const Operand& out = test.outputs.front();
  task.batches = element_count(leading(out));
  task.rows = out.shape.end()[-2];
  task.columns = out.shape.back();
  task.terms = test.inputs[0].shape.back();
  task.batch_of_a = broadcast_map(leading(out), leading(test.inputs[0]));
  task.batch_of_b = broadcast_map(leading(out), leading(test.inputs[1]));
}

void set_convolution_shapes(const Case& test, ProductTask& task) {
  const auto side = [](const WindowAxis& axis) {
    return ProductTask::Side{axis.extent, axis.places(), axis.kernel,
                             axis.stride, axis.padding,  axis.dilation};
  };
  const auto [down, across] = window_of(test);
  const Shape& x = test.inputs[0].shape;
  const Shape& weight = test.inputs[1].shape;
  task.is_convolution = true;
  task.down = side(down);
  task.across = side(across);
  task.batches = x[1] / weight[1];
  task.rows = x[0] * down.places() * across.places();
  task.columns = weight[0] / task.batches;
  task.terms = weight[1] * weight[2] * weight[3];
}

}  // namespace

DeviceScreen product_screen(Device& device, const Case& test, const Budget& budget,
                            std::span<const Buffer> buffers, const Buffer& output) {
  // Plain sums in f64 are too rough for f64, and conversions to fp8 differ in how they overflow.
  const auto is_narrow = [](const Operand& one) {
    return !is_integer(one.dtype) && one.dtype != Dtype::f64;
  };
  const Operand& out = test.outputs.front();
  if ((test.op != "matmul" && test.op != "conv2d") || !test.in_place.empty() || !is_narrow(out) ||
      bytes_of(out.dtype) == 1 || !std::ranges::all_of(test.inputs, is_narrow) ||
      effort_of(test, find_op(test.op).signature) <= sample_effort(test)) {
    return {};
  }
  const auto view_of = [&](const Operand& input) {
    return std::ranges::find(buffers, input.name, &Buffer::name)->view;
  };
  const Rule rule(budget, out.dtype);
  ProductTask task{.a = view_of(test.inputs[0]),
                   .b = view_of(test.inputs[1]),
                   .out = output.view,
                   .budget = budget,
                   .step_error = rule.noise<double>(1, 1, 0, 0),
                   .most_units = Rule::most_units,
                   .most_mass = overflow_limit(rule.compute()),
                   .beyond = rule.beyond<double>()};
  test.op == "matmul" ? set_matmul_shapes(test, task) : set_convolution_shapes(test, task);
  return [&device, task](std::span<const std::int64_t> audited) {
    return device.screen_products(task, audited);
  };
}

}  // namespace ulpfuzz
