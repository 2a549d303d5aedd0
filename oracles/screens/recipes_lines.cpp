// The recipes of the ops along an axis.
#include "core/case/attributes.hpp"
#include "oracles/screens/recipes.hpp"

namespace ulpfuzz::screens {
namespace {

/// The first input's lines, along the case's axes.
class Lines {
 public:
  explicit Lines(Program& program)
      : p(program),
        x(p.input(0)),
        count(p.number(static_cast<double>(line_length(p.test(), p.test().inputs[0])))),
        axis(static_cast<int>(p.test().axes.back())) {
    for (const std::int64_t one : p.test().axes) {
      axes |= 1U << one;
    }
  }

  [[nodiscard]] int sum(const char* text, std::vector<int> operands, int width) const {
    return p.fold("Sum", p.apply(text, std::move(operands), width), axes);
  }

  /// An input that has one element for each line, and one that has one for each step.
  [[nodiscard]] int of_lines(int input) const {
    return p.input(input, Region{{}, p[x].shape}.along(axes, Region()).count);
  }
  [[nodiscard]] int of_steps(int input) const {
    return p.input(input, aligned_at_end(p.test().inputs[input].shape, axis + 1));
  }

  [[nodiscard]] int position() const { return p.position(axis, p[x].shape.at(axis)); }
  [[nodiscard]] int labelled() const { return p.gather(x, of_lines(1), axis); }
  [[nodiscard]] int summands() const { return p.apply("summand($0)", {x}, 4); }
  [[nodiscard]] int leaders() const { return p.apply("values($0, $1)", {x, position()}, 2); }

  Program& p;
  int x;
  int count;
  int axis;
  unsigned axes = 0;
};

Recipe on_lines(std::function<int(Program&, const Lines&)> recipe) {
  return [recipe = std::move(recipe)](Program& p) { return recipe(p, Lines(p)); };
}

/// `text` has an element as `$0`, the line's top as `$1`, its sums as `$3`, and `of_sums` of those
/// as `$2`.
Recipe exponentials(const char* of_sums, const char* text, int (*element)(const Lines&)) {
  return on_lines([=](Program& p, const Lines& lines) {
    const int top = p.fold("Maximum", lines.x, lines.axes);
    const int sums = lines.sum("exponential_term($0, $1)", {lines.x, top}, 4);
    return p.apply(text, {element(lines), top, p.apply(of_sums, {sums}), sums});
  });
}

int each_element(const Lines& lines) { return lines.x; }
int labelled_element(const Lines& lines) { return lines.labelled(); }
int no_element(const Lines& lines) { return lines.count; }

/// `text` has the line's `Moments` as `$0`. With `inputs`, it has that many of the op's after it.
Recipe moments(bool is_centred, const char* text, int inputs = 0) {
  return on_lines([=](Program& p, const Lines& lines) {
    const int sums =
        is_centred ? lines.sum("values($0, fabs($0))", {lines.x}, 2) : p.apply("values(0, 0)", {});
    const int mean = p.apply("$0[0] / $1", {sums, lines.count});
    const int squares = lines.sum("($0 - $1) * ($0 - $1)", {lines.x, mean}, 1);
    const int eps = p.number(p.test().attributes.empty() ? 1 : attribute_of(p.test(), "eps").real);
    std::vector<int> operands = {
        p.apply(is_centred ? "Moments($0, $1, $2, $3, true)" : "Moments($0, $1, $2, $3, false)",
                {sums, squares, lines.count, eps})};
    for (int input = 0; input < inputs; ++input) {
      operands.push_back(input == 0 ? lines.x : lines.of_steps(input));
    }
    return p.apply(text, operands);
  });
}

int normalised(Program& p, const Lines& lines) {
  return p.apply("Normalised($0, $1, $2)", {lines.x, lines.of_lines(2), lines.of_lines(3)});
}

int layer_norm_gradient(Program& p, const Lines& lines) {
  const int z = normalised(p, lines);
  const int dy = p.input(4);
  const int weight = lines.of_steps(1);
  const int sums = lines.sum("$0.term($1 * $2)", {z, dy, weight}, 5);
  return p.apply(
      "$0.gradient($1, $2, $3, $4, $5, $6)",
      {z, lines.of_lines(3), dy, weight, sums, lines.count, p.apply("1 / $0", {lines.count})});
}

int weight_gradient(Program& p, const Lines& lines) {
  const int sums =
      p.fold("Sum", p.apply("$0.term($1)", {normalised(p, lines), p.input(4)}, 5), lines.axes - 1);
  const int rows = p.number(static_cast<double>(traced::volume(p[lines.x].shape, 0, lines.axis)));
  return p.apply("unless($0[2] > overflow_limit, within($0[0], $0[1], $1))", {sums, rows});
}

int bias_gradient(Program& p, const Lines& lines) {
  return p.apply("sum_of($0)",
                 {p.fold("Sum", p.apply("summand($0)", {p.input(4)}, 4), lines.axes - 1)});
}

int softmax_gradient(Program& p, const Lines& lines) {
  const int dy = p.input(1);
  return p.apply("softmax_gradient($0, $1, $2)",
                 {lines.x, dy, lines.sum("gradient_term($0 * $1)", {lines.x, dy}, 3)});
}

int logcumsumexp(Program& p, const Lines& lines) {
  const int terms = p.apply("values($0, 0, $0 == -infinite ? 0.0 : 1.0)", {lines.x}, 3);
  return p.apply("logarithmic($0[0] + log1p($0[1]), $0[0], $0[2])",
                 {p.scan("RunningExponentials", terms, lines.axis)});
}

int logcumsumexp_gradient(Program& p, const Lines& lines) {
  const int terms = p.apply("RunningGradient::term($0, $1)", {p.input(1), p.input(2)}, 7);
  return p.apply("RunningGradient::result($0, $1)",
                 {lines.x, p.scan("RunningGradient", terms, lines.axis, true)});
}

int cross_entropy_gradient(Program& p, const Lines& lines) {
  const int hot = p.apply("$0 == $1 ? 1.0 : 0.0", {lines.position(), lines.of_lines(1)});
  return p.apply("unless(is_infinite($0), within($0 * ($1 - $2), fabs($0) * (fabs($1) + $2)))",
                 {lines.of_lines(2), lines.x, hot});
}

/// `text` of a fold or a scan of `terms`, and of the line's length.
Recipe folded(const char* text, const char* fold, int (*terms)(const Lines&), bool scans = false) {
  return on_lines([=](Program& p, const Lines& lines) {
    return p.apply(text, {scans ? p.scan(fold, terms(lines), lines.axis)
                                : p.fold(fold, terms(lines), lines.axes),
                          lines.count});
  });
}

int summands(const Lines& lines) { return lines.summands(); }
int leaders(const Lines& lines) { return lines.leaders(); }

}  // namespace

Recipes line_recipes() {
  const char* const log = "log_of($0)";
  return {
      {"sum", folded("sum_of($0)", "Sum", summands)},
      {"mean", folded("mean_of($0, $1)", "Sum", summands)},
      {"cumsum", folded("sum_of($0)", "Sum", summands, true)},
      {"max", folded("rounded_once($0)", "Maximum", each_element)},
      {"cummax", folded("rounded_once($0)", "Maximum", each_element, true)},
      {"argmax", folded("rounded_once($0[1])", "Leader", leaders)},
      {"cummax.indices", folded("rounded_once($0[1])", "Leader", leaders, true)},
      {"softmax", exponentials("1 / ($0[0] + $0[1])", "softmax($0, $1, $2, $3)", each_element)},
      {"log_softmax", exponentials(log, "logarithmic(($0 - $1) - $2, $1, $3[3])", each_element)},
      {"logsumexp",
       exponentials(log, "logarithmic(is_finite($1) ? $1 + $2 : $1, $1, $3[3])", no_element)},
      {"cross_entropy",
       exponentials(log, "logarithmic(($1 - $0) + $2, $1, $3[3])", labelled_element)},
      {"logcumsumexp", on_lines(logcumsumexp)},
      {"var", moments(true, "$0.of_line($0.variance, $0.variance_scale())")},
      {"layer_norm", moments(true, "$0.layer_norm($1, $2, $3)", 3)},
      {"layer_norm.mean", moments(true, "$0.of_line($0.mean, $0.size)")},
      {"layer_norm.rstd", moments(true, "$0.saved_rstd()")},
      {"rms_norm", moments(false, "$0.rms_norm($1, $2)", 2)},
      {"rms_norm.rstd", moments(false, "$0.saved_rstd()")},
      {"prob_cross_entropy", on_lines([](Program& p, const Lines& lines) {
         return p.apply("relative(-log($0))", {lines.labelled()});
       })},
      {"cross_entropy_grad", on_lines(cross_entropy_gradient)},
      {"softmax_grad", on_lines(softmax_gradient)},
      {"logcumsumexp_grad", on_lines(logcumsumexp_gradient)},
      {"layer_norm_grad", on_lines(layer_norm_gradient)},
      {"layer_norm_grad.dweight", on_lines(weight_gradient)},
      {"layer_norm_grad.dbias", on_lines(bias_gradient)},
  };
}

}  // namespace ulpfuzz::screens
