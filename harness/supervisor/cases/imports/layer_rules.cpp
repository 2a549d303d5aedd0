// Paddle's norms, losses, matrix products and windows.
#include <algorithm>
#include <numeric>

#include "core/util/text.hpp"
#include "harness/supervisor/cases/imports/rules.hpp"

namespace ulpfuzz {
namespace {

Shape ascending_axes(const Shape& shape) {
  Shape axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Gives the shape whose axis i is axis `from[i]` of a stored one, and sets the layout that leaves
/// each element where it was.
Shape view(Sketch& sketch, const std::string& key, const Shape& stored, const Shape& from) {
  if (stored.size() != from.size()) {
    throw UsageError("the shape " + to_string(stored) + " should have " +
                     std::to_string(from.size()) + " axes");
  }
  Shape shape(stored.size());
  Shape order(stored.size());
  for (int axis = 0; axis < rank_of(stored); ++axis) {
    shape[axis] = stored[from[axis]];
    order[from[axis]] = axis;
  }
  sketch.set(key, order);
  return shape;
}

/// A weight or a bias that Paddle leaves out is the constant that changes nothing.
void take_vector(Arguments& call, Sketch& sketch, const std::string& name,
                 const std::string& neutral) {
  if (!call.has(name)) {
    sketch.settings[name + ".values"] = "constant(" + neutral + ")";
    return;
  }
  const PaddleTensor vector = call.tensor(name);
  if (element_count(vector.shape) != sketch.shapes.front().back()) {
    throw UsageError(name + " does not have the normalised shape");
  }
  sketch.set_dtype(name, vector.dtype, sketch.dtype);
}

/// Merges the axes from `first` on into one row, and reads the weight and the epsilon.
void normalise_from(Arguments& call, Sketch& sketch, std::int64_t first) {
  Shape& shape = sketch.shapes.front();
  const std::int64_t length = element_count({shape.begin() + first, shape.end()});
  shape.resize(first);
  shape.push_back(length);
  take_vector(call, sketch, "weight", "1");
  sketch.settings["eps"] = spell_number(call.number("epsilon", 1e-5));
}

/// layer_norm or rms_norm, over the axes of `normalized_shape`.
void norm(Arguments& call, Sketch& sketch) {
  sketch.lead_with(call.tensor("x"));
  const Shape& shape = sketch.shapes.front();
  // The benchmark's script normalises all axes but the first.
  const bool implied = call.is_benchmark() && !shape.empty();
  const Shape row =
      call.integers("normalized_shape", implied ? Shape(shape.begin() + 1, shape.end()) : Shape{});
  if (row.empty() || row.size() > shape.size() ||
      !std::equal(row.rbegin(), row.rend(), shape.rbegin())) {
    throw UsageError("normalized_shape is not the end of the shape of x");
  }
  normalise_from(call, sketch, rank_of(shape) - rank_of(row));
  if (sketch.op == "layer_norm") {
    take_vector(call, sketch, "bias", "0");
  }
}

void fused_rms_norm(Arguments& call, Sketch& sketch) {
  sketch.lead_with(call.tensor("x"));
  normalise_from(call, sketch,
                 axis_within(call.integer("begin_norm_axis", 1), sketch.shapes.front()));
  if (call.number("quant_scale", -1) > 0) {
    throw UsageError("quant_scale quantises the result, which ulpfuzz's rms_norm does not");
  }
  for (const char* unused : {"quant_round_type", "quant_max_bound", "quant_min_bound"}) {
    call.ignore(unused);
  }
}

void rms_norm_of_last_axis(Arguments& call, Sketch& sketch) {
  sketch.lead_with(call.tensor("x"));
  normalise_from(call, sketch, axis_within(-1, sketch.shapes.front()));
}

void loss(Arguments& call, Sketch& sketch, const std::string& input) {
  sketch.lead_with(call.tensor(input));
  call.require_off("soft_label");
  Shape& shape = sketch.shapes.front();
  const std::int64_t axis = axis_within(call.integer("axis", -1), shape);
  const std::int64_t ignored = call.integer("ignore_index", -100);
  if (ignored >= 0 && ignored < shape[axis]) {
    throw UsageError("ignore_index names a class, and ulpfuzz's losses ignore none");
  }
  Shape from = ascending_axes(shape);
  std::rotate(from.begin() + axis, from.begin() + axis + 1, from.end());
  shape = view(sketch, "order", shape, from);
  const PaddleTensor label = call.tensor("label");
  if (element_count(label.shape) != element_count({shape.begin(), shape.end() - 1})) {
    throw UsageError("ulpfuzz's losses take one label a row");
  }
  sketch.set_dtype("labels", label.dtype, Dtype::i64);
}

void cross_entropy(Arguments& call, Sketch& sketch) {
  loss(call, sketch, "input");
  sketch.op = call.flag("use_softmax", true) ? "cross_entropy" : "prob_cross_entropy";
  const std::string reduction = call.word("reduction", call.is_benchmark() ? "none" : "mean");
  if (reduction != "none") {
    throw UsageError("it takes the " + reduction + " of the rows' losses, which ulpfuzz does not");
  }
  if (call.number("label_smoothing", 0) != 0) {
    throw UsageError("ulpfuzz has no equivalent of label_smoothing");
  }
}

void softmax_with_cross_entropy(Arguments& call, Sketch& sketch) {
  loss(call, sketch, "logits");
  call.ignore("numeric_stable_mode");
  call.require_off("return_softmax");
}

Shape factor(Arguments& call, Sketch& sketch, const std::string& name, const Shape& stored) {
  const bool is_left = name == "a";
  const bool transposed = call.flag(is_left ? "transpose_x" : "transpose_y", false);
  if (stored.size() == 1) {
    return is_left ? Shape{1, stored[0]} : Shape{stored[0], 1};
  }
  if (!transposed || stored.empty()) {
    return stored;
  }
  Shape from = ascending_axes(stored);
  std::swap(from.back(), from[from.size() - 2]);
  return view(sketch, name + ".order", stored, from);
}

void matmul(Arguments& call, Sketch& sketch) {
  const PaddleTensor x = call.tensor("x");
  const PaddleTensor y = call.tensor("y");
  sketch.dtype = x.dtype;
  sketch.shapes = {factor(call, sketch, "a", x.shape), factor(call, sketch, "b", y.shape)};
  sketch.set_dtype("b", y.dtype, x.dtype);
}

/// Paddle has the positions before the heads.
void attention(Arguments& call, Sketch& sketch) {
  const Shape from = {0, 2, 1, 3};
  for (const std::string name : {"query", "key", "value"}) {
    const PaddleTensor tensor = call.tensor(name);
    sketch.dtype = sketch.shapes.empty() ? tensor.dtype : sketch.dtype;
    sketch.set_dtype(name.substr(0, 1), tensor.dtype, sketch.dtype);
    sketch.shapes.push_back(view(sketch, name.substr(0, 1) + ".order", tensor.shape, from));
  }
  sketch.set("out.order", from);
  const bool training = call.flag("training", true);
  if (call.number("dropout_p", 0) != 0 && training) {
    throw UsageError("ulpfuzz has no equivalent of dropout_p");
  }
  const bool causal = call.flag("is_causal", false);
  if (causal && sketch.shapes[0][2] != sketch.shapes[1][2]) {
    throw UsageError("kernels differ on where a causal mask lies if it is not square");
  }
  sketch.set("causal", {causal ? 1 : 0});
  if (call.has("scale")) {
    sketch.settings["scale"] = spell_number(call.number("scale", 1));
  }
  call.ignore("backend");
  call.ignore("enable_gqa");  // It only allows k and v to have fewer heads than q.
}

/// Returns whether the channels come last in memory.
bool lead_with_images(Arguments& call, Sketch& sketch) {
  sketch.lead_with(call.tensor("x"));
  const std::string format = call.word("data_format", "nchw");
  if (format != "nchw" && format != "nhwc") {
    throw UsageError("ulpfuzz has no equivalent of data_format=" + format);
  }
  const bool last = format == "nhwc";
  Shape& shape = sketch.shapes.front();
  shape = view(sketch, "order", shape, last ? Shape{0, 3, 1, 2} : Shape{0, 1, 2, 3});
  sketch.settings["out.order"] = sketch.settings["order"];
  return last;
}

Shape height_and_width(Arguments& call, const std::string& name, const Shape& usual) {
  const Shape sides = call.integers(name, usual);
  if (sides.empty() || sides.size() > 2 || std::min(sides.front(), sides.back()) < 1) {
    throw UsageError(name + " should be one or two positive numbers");
  }
  return {sides.front(), sides.back()};
}

/// Top, bottom, left and right.
Shape margins_of(Arguments& call, const Shape& shape, const Shape& kernel, const Shape& stride,
                 bool channels_last) {
  if (call.kind_of("padding") != Literal::Kind::word) {
    Shape given = call.integers("padding", {0});
    if (given.size() == 1 || given.size() == 2) {
      return {given.front(), given.front(), given.back(), given.back()};
    }
    // A list of eight has a pair for each axis. The batch and the channels must have no padding.
    if (given.size() == 8) {
      const auto first = given.begin() + (channels_last ? 2 : 4);
      if (std::ranges::count(given, 0) - std::count(first, first + 4, 0) == 4) {
        return {first, first + 4};
      }
    }
    return given;
  }
  const std::string mode = call.word("padding", "");
  Shape margins(mode == "same" || mode == "valid" ? 4 : 0, 0);
  for (int side = 0; side < 2 && mode == "same"; ++side) {
    const std::int64_t extent = shape[2 + side];
    const std::int64_t last_start = (divide_up(extent, stride[side]) - 1) * stride[side];
    const std::int64_t both = std::max<std::int64_t>(last_start + kernel[side] - extent, 0);
    margins[2 * side] = both / 2;
    margins[2 * side + 1] = both - both / 2;
  }
  return margins;
}

void set_window(Arguments& call, Sketch& sketch, const Shape& kernel, const Shape& stride,
                bool channels_last) {
  const Shape& shape = sketch.shapes.front();
  const Shape margins = margins_of(call, shape, kernel, stride, channels_last);
  if (margins.size() != 4 || margins[0] != margins[1] || margins[2] != margins[3]) {
    throw UsageError("ulpfuzz pads only height and width, and each alike on both sides");
  }
  const bool rounds_up = call.flag("ceil_mode", false);
  for (int side = 0; side < 2 && rounds_up; ++side) {
    if ((shape[2 + side] + 2 * margins[2 * side] - kernel[side]) % stride[side] != 0) {
      throw UsageError("ceil_mode adds a partial window here, which ulpfuzz's pools lack");
    }
  }
  sketch.set("stride", stride);
  sketch.set("padding", {margins[0], margins[2]});
}

void pool(Arguments& call, Sketch& sketch) {
  const bool channels_last = lead_with_images(call, sketch);
  const Shape kernel = height_and_width(call, "kernel_size", {});
  set_window(call, sketch, kernel, height_and_width(call, "stride", kernel), channels_last);
  sketch.set("kernel", kernel);
  call.require_off("return_mask");
  if (sketch.op == "avg_pool2d") {
    sketch.set("count_padding", {call.flag("exclusive", true) ? 0 : 1});
  }
}

void adaptive_pool(Arguments& call, Sketch& sketch) {
  lead_with_images(call, sketch);
  call.require_off("return_mask");
  const Shape& shape = sketch.shapes.front();
  const Shape out = height_and_width(call, "output_size", {});
  if (shape[2] % out[0] != 0 || shape[3] % out[1] != 0) {
    throw UsageError("output_size does not divide the input, so its windows are uneven");
  }
  for (const char* key : {"kernel", "stride"}) {
    sketch.set(key, {shape[2] / out[0], shape[3] / out[1]});
  }
}

void conv2d(Arguments& call, Sketch& sketch) {
  const bool channels_last = lead_with_images(call, sketch);
  const PaddleTensor weight = call.tensor("weight");
  const Shape& shape = sketch.shapes.emplace_back(weight.shape);
  const Shape dilation = height_and_width(call, "dilation", {1});
  if (shape.size() != 4) {
    throw UsageError("weight should have 4 axes");
  }
  if (dilation != Shape{1, 1} && call.kind_of("padding") == Literal::Kind::word &&
      call.word("padding", "") != "valid") {
    throw UsageError("ulpfuzz has no equivalent of padding=SAME with a dilation");
  }
  set_window(call, sketch, {shape[2], shape[3]}, height_and_width(call, "stride", {1}),
             channels_last);
  sketch.set("dilation", dilation);
  sketch.set("groups", {call.integer("groups", 1)});
  sketch.set_dtype("weight", weight.dtype, sketch.dtype);
}

}  // namespace

std::vector<PaddleRule> layer_rules() {
  return {
      {"layer_norm", "", "x|input normalized_shape weight bias epsilon|eps", norm},
      {"rms_norm", "", "x|input normalized_shape weight epsilon|eps", norm},
      {"fused_rms_norm", "rms_norm",
       "x weight|norm_weight norm_bias epsilon begin_norm_axis bias residual quant_scale "
       "quant_round_type quant_max_bound quant_min_bound",
       fused_rms_norm},
      {"fused_rms_norm_ext", "rms_norm", "x weight|scale epsilon", rms_norm_of_last_axis},
      {"cross_entropy", "",
       "input label|target weight ignore_index reduction soft_label axis use_softmax "
       "label_smoothing",
       cross_entropy},
      {"softmax_with_cross_entropy", "cross_entropy",
       "logits label soft_label ignore_index numeric_stable_mode return_softmax axis",
       softmax_with_cross_entropy},
      {"matmul __matmul__", "matmul", "x|input y|other transpose_x transpose_y", matmul},
      {"bmm mm mv", "matmul", "x|input y|mat2|vec", matmul},
      {"linear", "matmul", "x y|weight bias", matmul},
      {"scaled_dot_product_attention", "attention",
       "query key value attn_mask dropout_p is_causal training backend scale enable_gqa",
       attention},
      {"avg_pool2d", "",
       "x kernel_size stride padding ceil_mode exclusive divisor_override data_format", pool},
      {"max_pool2d", "", "x kernel_size stride padding return_mask ceil_mode data_format", pool},
      {"adaptive_avg_pool2d", "avg_pool2d", "x|input output_size data_format", adaptive_pool},
      {"adaptive_max_pool2d", "max_pool2d", "x|input output_size return_mask|return_indices",
       adaptive_pool},
      {"conv2d depthwise_conv2d", "conv2d",
       "x|input weight bias stride padding dilation groups data_format", conv2d},
  };
}

}  // namespace ulpfuzz
