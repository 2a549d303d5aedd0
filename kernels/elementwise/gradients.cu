// The gradients of gelu, softmax, layer_norm and logcumsumexp.
#include "kernels/elementwise/elementwise.cuh"
#include "kernels/elementwise/functions.cuh"
#include "kernels/lines/folds.cuh"

namespace ulpfuzz::kernels {
namespace {

/// In roundoffs of dy: 9 for erfc, whose half is at most 1; 3 for the other term, which is below a
/// quarter, with both arguments; and 2 for the sum and the product. The scale is twice dy.
struct GeluGradient : Function<2, 7> {
  ULPFUZZ_HOST_DEVICE float operator()(float x, float dy) const {
    const float bell = 0.398942280F * std::exp(-0.5F * x * x);
    return dy * (std::erfc(x * -0.707106781F) / 2 + x * bell);
  }
};

struct SoftmaxGradient : WideSums<LineKind::normalisation>, AxisLines<3> {
  Floats y;
  Floats dy;
  Floats out;

  explicit SoftmaxGradient(const Call& call)
      : AxisLines(call, {{{call.input(0)}, {call.input(1)}, {call.output()}}}),
        y(call.input(0)),
        dy(call.input(1)),
        out(call.output()) {}

  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    state.sums[0] += y[offset(line, position, 0)] * dy[offset(line, position, 1)];
  }

  __device__ void write(const State& state, const Line& line, std::int64_t position) const {
    out.store(offset(line, position, 2),
              y[offset(line, position, 0)] * (dy[offset(line, position, 1)] - state.sums[0]));
  }
};

/// What the two passes of layer_norm's gradient read. Offsets are of the inputs, and then of out.
struct NormOperands : AxisLines<6> {
  Floats x;
  Floats weight;
  const float* mean;
  const float* rstd;
  Floats dy;

  explicit NormOperands(const Call& call)
      : AxisLines(call, {{{call.input(0)},
                          {call.input(1)},
                          {call.input(2), true},
                          {call.input(3), true},
                          {call.input(4)},
                          {call.output()}}}),
        x(call.input(0)),
        weight(call.input(1)),
        mean(call.input(2).data<const float>()),
        rstd(call.input(3).data<const float>()),
        dy(call.input(4)) {}

  [[nodiscard]] __device__ double normalised(const Line& row, std::int64_t column) const {
    return (x[offset(row, column, 0)] - mean[row.at[2]]) * rstd[row.at[3]];
  }

  [[nodiscard]] __device__ double upstream(const Line& row, std::int64_t column) const {
    return dy[offset(row, column, 4)];
  }
};

struct NormInputGradient : WideSums<LineKind::normalisation, 2>, NormOperands {
  Floats out;
  double share;  ///< Of one column in a mean.

  explicit NormInputGradient(const Call& call)
      : NormOperands(call), out(call.output()), share(1 / static_cast<double>(length)) {}

  [[nodiscard]] __device__ double weighted(const Line& row, std::int64_t column) const {
    return upstream(row, column) * weight[offset(row, column, 1)];
  }

  __device__ void absorb(State& state, const Line& row, std::int64_t column) const {
    const double gradient = weighted(row, column);
    state = combine(state, {{gradient, gradient * normalised(row, column)}});
  }

  __device__ void write(const State& state, const Line& row, std::int64_t column) const {
    const double centred = weighted(row, column) - state.sums[0] * share -
                           normalised(row, column) * (state.sums[1] * share);
    out.store(offset(row, column, 5), rstd[row.at[3]] * centred);
  }
};

/// Its lines are the columns.
struct NormParameterGradients : WideSums<LineKind::reduction, 2> {
  NormOperands rows;
  Floats dweight;
  Floats dbias;

  explicit NormParameterGradients(const Call& call)
      : rows(call), dweight(call.output(1)), dbias(call.output(2)) {}

  static __device__ std::int64_t line(std::int64_t column) { return column; }

  __device__ void absorb(State& state, std::int64_t column, std::int64_t position) const {
    const NormOperands::Line row = rows.line(position);
    const double gradient = rows.upstream(row, column);
    state = combine(state, {{gradient * rows.normalised(row, column), gradient}});
  }

  __device__ void finish(const State& state, std::int64_t column) const {
    dweight.store(column, state.sums[0]);
    dbias.store(column, state.sums[1]);
  }
};

/// The columns come first, because out may take the place of x or dy.
void layer_norm_gradient(const Call& call) {
  const NormParameterGradients columns(call);
  run_fold(call, columns, plan_fold(columns.rows.length, columns.rows.across.size, false));
  fold_axis<NormInputGradient>(call);
}

/// e^x times a scan of dy * e^-y. Positions count from the end of the line.
struct LogCumSumExpGradient : ScaledSums<LineKind::scan, 1>, AxisLines<4> {
  Floats x;
  Floats y;
  Floats dy;
  Floats out;

  explicit LogCumSumExpGradient(const Call& call)
      : AxisLines(call, {{{call.input(0)}, {call.input(1)}, {call.input(2)}, {call.output()}}}),
        x(call.input(0)),
        y(call.input(1)),
        dy(call.input(2)),
        out(call.output()) {}

  /// A term of 0 must not raise the base, or the others could underflow beneath it.
  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    const std::int64_t place = length - 1 - position;
    const double gradient = dy[offset(line, place, 2)];
    if (gradient != 0) {
      state = combine(state, {-y[offset(line, place, 1)], {gradient}});
    }
  }

  __device__ void write(const State& state, const Line& line, std::int64_t position) const {
    const std::int64_t place = length - 1 - position;
    out.store(offset(line, place, 3),
              state.sums[0] * std::exp(x[offset(line, place, 0)] + state.base));
  }
};

const Target gradients_targets[] = {
    {{.name = "gelu_grad/vector",
      .dtypes = tuned_dtypes,
      .domain = any_layout,
      .budget = {.slack = GeluGradient::units, .growth = Growth::none, .deterministic = true}},
     [](const Call& call) {
       with_tuned_type(call.dtype(), [&]<class T>(T) {
         run_elementwise<GeluGradient, T>(call, safe_narrow_reach);
       });
     }},
    {{.name = "softmax_grad/wave",
      .dtypes = tuned_dtypes,
      .domain = any_layout,
      .budget = wide_budget},
     fold_axis<SoftmaxGradient>},
    {{.name = "layer_norm_grad/wave",
      .dtypes = tuned_dtypes,
      .mixes = {{Dtype::f16, {{"weight", Dtype::f32}}}, {Dtype::bf16, {{"weight", Dtype::f32}}}},
      .domain = any_layout,
      .budget = wide_budget,
      .optional_outputs = {"dweight", "dbias"}},
     layer_norm_gradient},
    {{.name = "logcumsumexp_grad/wave",
      .dtypes = tuned_dtypes,
      .domain = any_layout,
      .budget = wide_budget},
     fold_axis<LogCumSumExpGradient>},
};

}  // namespace
}  // namespace ulpfuzz::kernels
