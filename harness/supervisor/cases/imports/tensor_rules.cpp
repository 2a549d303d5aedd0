// Paddle's elementwise functions, those along an axis, and those that move elements.
#include <cmath>
#include <numeric>
#include <utility>

#include "core/util/text.hpp"
#include "harness/supervisor/cases/imports/rules.hpp"

namespace ulpfuzz {
namespace {

void unary(Arguments& call, Sketch& sketch) { sketch.lead_with(call.tensor("x")); }

void silu(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  sketch.in_place = call.flag("inplace", false) || sketch.in_place;
}

void gelu(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  const std::string form = call.kind_of("approximate") == Literal::Kind::word
                               ? call.word("approximate", "")
                               : (call.flag("approximate", false) ? "tanh" : "none");
  if (form != "tanh" && form != "none") {
    throw UsageError("approximate=" + form + ", where Paddle takes tanh, none, True or False");
  }
  sketch.op = form == "tanh" ? "gelu_tanh" : "gelu";
}

void softplus(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  // Past the threshold Paddle gives x itself. No imported value reaches 1.
  if (call.number("beta", 1) != 1 || call.number("threshold", 20) < 1) {
    throw UsageError("ulpfuzz's softplus has beta=1 and no threshold");
  }
}

/// Maps Paddle's `x` to the operand named `own`, and `y` to `other`. `y` may be a plain number.
void pair_up(Arguments& call, Sketch& sketch, const std::string& own, const std::string& other) {
  unary(call, sketch);
  Shape& y = sketch.shapes.emplace_back();
  const bool gives_floats =
      (call.is_operator() && call.is_float("y")) || (sketch.op == "div" && !call.is_benchmark());
  if (call.kind_of("y") == Literal::Kind::number) {
    sketch.settings[other + ".values"] = "constant(" + spell_number(call.number("y", 0)) + ")";
  } else if (const PaddleTensor tensor = call.tensor("y"); tensor.dtype == sketch.dtype) {
    y = tensor.shape;
  } else {
    throw UsageError("x and y differ in dtype, and ulpfuzz does not promote");
  }
  // Paddle converts integers to float32 before it divides them, or combines them with a float.
  if (gives_floats && is_integer(sketch.dtype)) {
    sketch.converted_from = std::exchange(sketch.dtype, Dtype::f32);
  }
  if (call.number("alpha", 1) != 1) {
    throw UsageError("ulpfuzz has no equivalent of an alpha other than 1");
  }
  // The operand of fewer axes starts at `axis` of the other; -1 aligns their ends.
  if (const std::int64_t axis = call.integer("axis", -1); axis != -1) {
    Shape& x = sketch.shapes.front();
    const int spare = std::abs(rank_of(x) - rank_of(y));
    if (axis < 0 || axis > spare) {
      throw UsageError("the shapes cannot be aligned at axis=" + std::to_string(axis));
    }
    Shape& shorter = x.size() < y.size() ? x : y;
    shorter.insert(shorter.end(), spare - axis, 1);
  }
  if (own == "b") {
    std::swap(sketch.shapes[0], sketch.shapes[1]);
  }
}

void binary(Arguments& call, Sketch& sketch) { pair_up(call, sketch, "a", "b"); }
void reflected(Arguments& call, Sketch& sketch) { pair_up(call, sketch, "b", "a"); }

/// Paddle converts the input to `dtype` before it computes. That is equivalent to a wider output
/// dtype only if the conversion is exact.
void widen(Arguments& call, Sketch& sketch, Dtype usual) {
  const Dtype out = call.dtype("dtype").value_or(usual);
  if (out != sketch.dtype &&
      (is_integer(out) != is_integer(sketch.dtype) || bytes_of(out) <= bytes_of(sketch.dtype))) {
    throw UsageError("it converts x to " + std::string(name_of(out)) +
                     " first, which no op of ulpfuzz does");
  }
  sketch.set_dtype("out", out, sketch.dtype);
}

/// Paddle treats a scalar as one element along an axis.
void lead_with_lines(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  if (sketch.shapes.front().empty()) {
    sketch.shapes.front() = {1};
  }
}

void reduce(Arguments& call, Sketch& sketch) {
  lead_with_lines(call, sketch);
  call.ignore("keepdim");  // Axes of extent 1 change no element's place.
  Shape axes = call.integers("axis", {});
  if (axes.empty()) {
    axes.resize(sketch.shapes.front().size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  sketch.set("axis", axes);
}

void sum(Arguments& call, Sketch& sketch) {
  reduce(call, sketch);
  widen(call, sketch, sketch.dtype == Dtype::i32 ? Dtype::i64 : sketch.dtype);
}

void mean(Arguments& call, Sketch& sketch) {
  reduce(call, sketch);
  widen(call, sketch, sketch.dtype);
}

/// The benchmark's script passes axis=1, which its configurations leave out.
void logsumexp(Arguments& call, Sketch& sketch) {
  const bool has_implied_axis = call.is_benchmark() && !call.has("axis");
  reduce(call, sketch);
  if (has_implied_axis) {
    sketch.settings["axis"] = "1";
  }
}

void variance(Arguments& call, Sketch& sketch) {
  reduce(call, sketch);
  if (call.number("correction", call.flag("unbiased", true) ? 1 : 0) != 0) {
    throw UsageError("an unbiased variance divides by n - 1, and ulpfuzz's var by n");
  }
}

/// Without an axis, Paddle flattens the tensor.
void along_or_flat(Arguments& call, Sketch& sketch) {
  lead_with_lines(call, sketch);
  if (call.flag("flatten", false) || !call.has("axis")) {
    call.ignore("axis");
    sketch.shapes.front() = {element_count(sketch.shapes.front())};
  }
  sketch.set("axis", {call.integer("axis", 0)});
}

void argmax(Arguments& call, Sketch& sketch) {
  along_or_flat(call, sketch);
  call.ignore("keepdim");
  sketch.set_dtype("out", call.dtype("dtype").value_or(Dtype::i64), Dtype::i64);
}

void scan(Arguments& call, Sketch& sketch) {
  along_or_flat(call, sketch);
  call.require_off("exclusive");
  call.require_off("reverse");
  widen(call, sketch, is_integer(sketch.dtype) && !sketch.in_place ? Dtype::i64 : sketch.dtype);
}

void cummax(Arguments& call, Sketch& sketch) {
  along_or_flat(call, sketch);
  call.ignore("dtype");  // The target declares the dtype of the indices.
}

void softmax(Arguments& call, Sketch& sketch) {
  lead_with_lines(call, sketch);
  sketch.set("axis", {call.integer("axis", -1)});
  widen(call, sketch, sketch.dtype);
}

/// `paddle.softmax` and `Tensor.softmax` follow PyTorch's old rule for a missing axis.
void softmax_with_axis_by_rank(Arguments& call, Sketch& sketch) {
  lead_with_lines(call, sketch);
  const int rank = rank_of(sketch.shapes.front());
  sketch.set("axis", {call.integer("axis", rank == 1 || rank == 3 ? 0 : 1)});
  widen(call, sketch, sketch.dtype);
}

void cast(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  const std::optional<Dtype> out = call.dtype("dtype");
  if (!out) {
    throw UsageError("it has no dtype to cast to");
  }
  sketch.settings["out.dtype"] = name_of(*out);
}

void transpose(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  Shape order = call.integers("perm", {});
  for (std::int64_t& axis : order) {
    axis = axis_within(axis, sketch.shapes.front());
  }
  sketch.set("perm", order);
}

void gather(Arguments& call, Sketch& sketch) {
  unary(call, sketch);
  const PaddleTensor index = call.tensor("index");
  if (index.shape.size() > 1 && index.shape != Shape{index.shape.front(), 1}) {
    throw UsageError("ulpfuzz's gather takes a vector of indices");
  }
  sketch.shapes.push_back({element_count(index.shape)});
  sketch.set_dtype("indices", index.dtype, Dtype::i64);
  sketch.set("axis", {call.integer("axis", 0)});
}

void arange(Arguments& call, Sketch& sketch) {
  const bool has_float = call.is_float("start") || call.is_float("end") || call.is_float("step");
  const double first = call.number("start", 0);
  const double start = call.has("end") ? first : 0;
  const double end = call.number("end", first);
  const double step = call.number("step", 1);
  const double count = std::ceil((end - start) / step);
  const Dtype dtype = call.dtype("dtype").value_or(has_float ? Dtype::f32 : Dtype::i64);
  if (std::isnan(count) || count < 0 || count > static_cast<double>(max_size)) {
    throw UsageError("ulpfuzz's arange needs from 0 to 2^48 elements");
  }
  sketch.lead_with({dtype, {static_cast<std::int64_t>(count)}});
  sketch.settings["start.values"] = "constant(" + spell_number(start) + ")";
  sketch.settings["delta.values"] = "constant(" + spell_number(step) + ")";
}

}  // namespace

std::int64_t axis_within(std::int64_t axis, const Shape& shape) {
  if (axis < -rank_of(shape) || axis >= rank_of(shape)) {
    throw UsageError("the shape " + to_string(shape) + " has no axis " + std::to_string(axis));
  }
  return axis < 0 ? axis + rank_of(shape) : axis;
}

std::vector<PaddleRule> tensor_rules() {
  // A rule with an empty `ops` maps each function to the op of the same name.
  return {
      {"exp expm1 log log1p sqrt rsqrt sin cos tanh erf sigmoid", "", "x|input", unary},
      {"silu", "", "x|input inplace", silu},
      {"swish", "silu", "x", unary},
      {"gelu", "", "x|input approximate", gelu},
      {"softplus", "", "x|input beta threshold", softplus},
      {"activation",
       "exp expm1 log log1p sqrt rsqrt sin cos tanh erf sigmoid silu softplus gelu gelu_tanh", "x",
       unary},
      {"add __add__ __radd__", "add", "x|input y|other", binary},
      {"subtract sub __sub__", "sub", "x|input y|other", binary},
      {"multiply mul __mul__ __rmul__", "mul", "x|input y|other", binary},
      {"divide div true_divide __div__ __truediv__", "div", "x|input y|other", binary},
      {"pow __pow__", "pow", "x|input y|exponent", binary},
      {"maximum swiglu", "", "x|input y|other", binary},
      {"__rsub__", "sub", "x y", reflected},
      {"__rdiv__ __rtruediv__", "div", "x y", reflected},
      {"__rpow__", "pow", "x y", reflected},
      {"elementwise", "add sub mul div pow maximum", "x y", binary},
      {"sum", "", "x|input axis|dim dtype keepdim", sum},
      {"mean", "", "x|input axis|dim keepdim", mean},
      {"logsumexp", "", "x|input axis|dim keepdim", logsumexp},
      {"max amax", "max", "x|input axis|dim keepdim", reduce},
      {"var", "", "x|input axis|dim unbiased keepdim", variance},
      {"reduce", "sum mean max var logsumexp", "x axis keepdim", reduce},
      {"argmax arg", "argmax", "x|input axis|dim keepdim dtype", argmax},
      {"cumsum logcumsumexp", "", "x|input axis|dim dtype", scan},
      {"cummax", "", "x|input axis|dim dtype", cummax},
      {"softmax log_softmax", "", "x|input axis|dim dtype", softmax},
      {"paddle.softmax paddle.Tensor.softmax paddle.tensor.softmax "
       "paddle.compat.nn.functional.softmax",
       "softmax", "x|input axis|dim dtype", softmax_with_axis_by_rank},
      {"cast astype", "cast", "x dtype", cast},
      {"transpose permute", "transpose", "x|input perm|dims", transpose},
      // With `dim`, Paddle's gather is another op: it takes one index for each element.
      {"gather", "", "x index axis", gather},
      {"index_select", "gather", "x|input index axis|dim", gather},
      {"arange", "", "start end step dtype", arange},
  };
}

}  // namespace ulpfuzz
