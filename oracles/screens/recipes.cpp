// The recipes of the elementwise and moving ops, and the table of all.
#include "oracles/screens/recipes.hpp"

#include "core/case/attributes.hpp"
#include "core/case/work.hpp"
#include "oracles/evaluate/line_plan.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz::screens {
namespace {

/// What the host's screen takes for one term of a built-in op.
constexpr double host_seconds_for_a_term = 7e-9;

/// `costly` is a function of x, and `cheap` has x as `$0` and that function's value as `$1`.
Recipe unary(const char* costly, const char* cheap = "relative($1)") {
  return [=](Program& p) {
    return p.apply(cheap,
                   {p.input(0), p.function_of_input(0, padded(p.test().inputs[0].shape), costly)});
  };
}

Recipe binary(const char* text) {
  return [=](Program& p) {
    const auto operand = [&](int input) {
      return p.input(
          input, aligned_at_end(p.test().inputs[input].shape, rank_of(p.test().outputs[0].shape)));
    };
    return p.apply(text, {operand(0), operand(1)});
  };
}

int gelu_gradient(Program& p) {
  const int slope = p.function_of_input(0, padded(p.test().inputs[0].shape), "gelu_slope($0)");
  return p.apply("gelu_gradient($0, $1, $2)", {p.input(0), slope, p.input(1)});
}

int arange(Program& p) {
  return p.apply(
      "unless_over(fabs($0) + $2 * fabs($1), within($0 + $2 * $1, fabs($0) + $2 * fabs($1)))",
      {p.input(0), p.input(1), p.position(0, p.test().outputs[0].shape[0])});
}

int transpose(Program& p) {
  std::vector<Stride> strides;
  for (const std::int64_t source : attribute_of(p.test(), "perm").integers) {
    strides.push_back({static_cast<int>(strides.size()), static_cast<int>(source)});
  }
  return p.apply("rounded_once($0)",
                 {p.view(p.input(0), padded(p.test().outputs[0].shape), {}, strides)});
}

int gather(Program& p) {
  const auto axis = static_cast<int>(p.test().axes[0]);
  const int indices = p.input(1, aligned_at_end(p.test().inputs[1].shape, axis + 1));
  return p.apply("rounded_once($0)", {p.gather(p.input(0), indices, axis)});
}

const Recipes& all_recipes() {
  static const Recipes all = [] {
    Recipes recipes = pointwise_recipes();
    recipes.merge(line_recipes());
    recipes.merge(window_recipes());
    return recipes;
  }();
  return all;
}

}  // namespace

Coordinates aligned_at_end(const Shape& shape, int rank) {
  Shape all(rank - shape.size(), 1);
  all.insert(all.end(), shape.begin(), shape.end());
  return padded(all);
}

Recipes pointwise_recipes() {
  return {
      {"exp", unary("exp($0)")},
      {"expm1", unary("expm1($0)")},
      {"log", unary("log($0)")},
      {"log1p", unary("log1p($0)")},
      {"sin", unary("sin($0)")},
      {"cos", unary("cos($0)")},
      {"tanh", unary("tanh($0)")},
      {"erf", unary("erf($0)")},
      {"sqrt", unary("sqrt($0)")},
      {"rsqrt", unary("1 / sqrt($0)")},
      {"sigmoid", unary("logistic($0)", "within($1, sigmoid_scale($0, $1))")},
      {"silu", unary("logistic($0)", "gated($0, $1, sigmoid_scale($0, $1))")},
      {"softplus", unary("softplus($0)", "within($1, exponential_scale($0, $1))")},
      {"gelu", unary("normal_cdf($0)", "gated($0, $1, 1)")},
      {"gelu_tanh", unary("tanh_gate($0)", "gated($0, $1, 1)")},
      {"add", binary("relative($0 + $1)")},
      {"sub", binary("relative($0 - $1)")},
      {"mul", binary("relative($0 * $1)")},
      {"div", binary("relative($0 / $1)")},
      {"pow", binary("relative(pow($0, $1))")},
      {"maximum", binary("rounded_once(maximum($0, $1))")},
      {"swiglu", binary("swiglu($0, $1)")},
      {"gelu_grad", gelu_gradient},
      {"cast",
       [](Program& p) { return p.apply("rounded_once(even_at_a_tie(k, $0))", {p.input(0)}); }},
      {"arange", arange},
      {"transpose", transpose},
      {"gather", gather},
  };
}

void follow_recipe(Program& program, const Operand& output) {
  const Case& test = program.test();
  const Op& op = find_op(test.op);
  const bool is_first = output.name == op.signature.outputs.front().name;
  const auto recipe = all_recipes().find(is_first ? test.op : test.op + "." + output.name);
  const bool computes_integers =
      is_integer(output.dtype) && op.rule(output).content != Content::index;
  if (recipe == all_recipes().end() || computes_integers) {
    throw Unsupported();
  }
  program.result = recipe->second(program);
  program.host_seconds =
      static_cast<double>(effort_of(test, op.signature)) * host_seconds_for_a_term;
}

}  // namespace ulpfuzz::screens
