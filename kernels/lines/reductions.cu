// Reductions over one axis or several, and the maxima that come with their positions.
#include "kernels/lines/leaders.cuh"
#include "kernels/lines/lines.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class C>
struct SumOfLine : Sum<C> {
  static constexpr LineKind kind = LineKind::reduction;
};

template <class C>
struct MaxOfLine : Max<C> {
  static constexpr LineKind kind = LineKind::reduction;
};

struct LogSumExpOfLine : LogSumExp<float> {
  static constexpr LineKind kind = LineKind::reduction;
};

struct MeanOfLine {
  using Value = float;
  static constexpr LineKind kind = LineKind::reduction;
  struct State {
    double count;
    double sum;
  };

  static __device__ State identity() { return {0, 0}; }
  static __device__ State lift(float x) { return {1, x}; }
  static __device__ State combine(State a, State b) { return {a.count + b.count, a.sum + b.sum}; }
  static __device__ float result(State state) {
    return static_cast<float>(state.sum / state.count);
  }
};

/// Parts merge as in Chan, Golub and LeVeque (1979), in f64.
struct VarianceOfLine {
  using Value = float;
  static constexpr LineKind kind = LineKind::reduction;
  struct State {
    double count;
    double mean;
    double squares;  ///< About the mean.
  };

  static __device__ State identity() { return {0, 0, 0}; }

  /// An infinity lies at no known distance from its own mean.
  static __device__ State lift(float x) { return {1, x, std::isfinite(x) ? 0 : NAN}; }

  static __device__ State combine(State a, State b) {
    const double count = a.count + b.count;
    const double gap = b.mean - a.mean;
    const double shift = count == 0 ? 0 : gap * (b.count / count);
    return {count, a.mean + shift, a.squares + b.squares + a.count * gap * shift};
  }

  static __device__ float result(State state) {
    return static_cast<float>(state.squares / state.count);
  }
};

struct CumMax : Leader<LineKind::scan>, AxisLines<3> {
  Floats x;
  Floats out;
  std::int64_t* indices;

  explicit CumMax(const Call& call)
      : AxisLines(call, {{{call.input()}, {call.output()}, {call.output(1)}}}),
        x(call.input()),
        out(call.output()),
        indices(call.output(1).data<std::int64_t>()) {}

  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    state = combine(state, {x[offset(line, position, 0)], position});
  }

  __device__ void write(const State& state, const Line& line, std::int64_t position) const {
    out.store(offset(line, position, 1), state.value);
    indices[offset(line, position, 2)] = state.position;
  }
};

template <class Op>
Target reduction_target(const std::string& name, const Budget& budget) {
  Declaration declaration{
      .name = name + "/wave", .dtypes = tuned_dtypes, .domain = any_layout, .budget = budget};
  declaration.budget.deterministic = true;
  return {std::move(declaration), [](const Call& call) {
            with_tuned_type(call.dtype(),
                            [&]<class T>(T) { run_lines<Op, T>(call, safe_narrow_reach); });
          }};
}

constexpr Budget leader_budget = {
    .slack = 0, .growth = Growth::none, .deterministic = true, .first_of_ties = true};

const Target reductions_targets[] = {
    line_target<SumOfLine, true>("sum", sum_budget),
    line_target<MaxOfLine, true>("max", {.slack = 0, .growth = Growth::none}),
    reduction_target<MeanOfLine>("mean", wide_budget),
    reduction_target<VarianceOfLine>("var", wide_budget),
    reduction_target<LogSumExpOfLine>("logsumexp", exponentials_budget),
    {{.name = "argmax/wave", .dtypes = tuned_dtypes, .domain = any_layout, .budget = leader_budget},
     fold_axis<ArgMax>},
    {{.name = "cummax/wave",
      .dtypes = tuned_dtypes,
      .domain = any_layout,
      .budget = leader_budget,
      .optional_outputs = {"indices"}},
     fold_axis<CumMax>},
};

}  // namespace
}  // namespace ulpfuzz::kernels
