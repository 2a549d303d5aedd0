// Products and statistics of lines, each with one slip in its arithmetic.
#include <cfloat>

#include "kernels/lines/leaders.cuh"
#include "kernels/matrix/matmul.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::arithmetic_slips {
namespace {

enum class ProductSlip { tf32, half_sums, whole_tiles_only };

struct SlippingArithmetic {
  ProductSlip slip;

  static __device__ float cut(double x) {
    return __uint_as_float(__float_as_uint(static_cast<float>(x)) & 0xffffe000U);
  }

  /// Out of line, because the tiled kernel has it sixteen times.
  __device__ __attribute__((noinline)) double operator()(double sum, double a, double b) const {
    sum = slip == ProductSlip::tf32 ? WideArithmetic{}(sum, cut(a), cut(b))
                                    : WideArithmetic{}(sum, a, b);
    return slip == ProductSlip::half_sums ? __half2float(static_cast<float>(sum)) : sum;
  }
};

Target product(const std::string& name, Dtype dtype, ProductSlip slip, const std::string& cause) {
  return {{.name = "matmul/" + name, .dtypes = {dtype}, .tags = due_to(cause)},
          [slip](const Call& call) {
            MatrixProduct<SlippingArithmetic> product(call, {slip});
            if (slip == ProductSlip::whole_tiles_only && product.tiled) {
              product.depth -= product.depth % product_depth;
            }
            run_product(call, product);
          }};
}

/// The mean of the squares less the square of the mean. The sums are exact enough, but both means
/// are rounded to f32 before they cancel.
struct OnePassVariance : WideSums<LineKind::reduction, 2>, AxisLines<2> {
  Floats x;
  Floats out;

  explicit OnePassVariance(const Call& call)
      : AxisLines(call, {{{call.input()}, {call.output(), true}}}),
        x(call.input()),
        out(call.output()) {}

  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    const double value = x[offset(line, position, 0)];
    state = combine(state, {{value, value * value}});
  }

  __device__ void finish(const State& state, const Line& line) const {
    const auto mean = static_cast<float>(state.sums[0] / static_cast<double>(length));
    const auto square = static_cast<float>(state.sums[1] / static_cast<double>(length));
    out.store(line.at[1], square - mean * mean);
  }
};

struct RmsNorm : WideSums<LineKind::normalisation>, AxisLines<3> {
  Floats x;
  Floats weight;
  Floats out;
  double inside;   ///< What is added under the root.
  double outside;  ///< What is added to it.

  RmsNorm(const Call& call, bool eps_outside)
      : AxisLines(call, {{{call.input(0)}, {call.input(1)}, {call.output()}}}),
        x(call.input(0)),
        weight(call.input(1)),
        out(call.output()),
        inside(eps_outside ? 0 : call.real("eps")),
        outside(eps_outside ? call.real("eps") : 0) {}

  __device__ void absorb(State& state, const Line& line, std::int64_t position) const {
    const double value = x[offset(line, position, 0)];
    state.sums[0] += value * value;
  }

  __device__ void write(const State& state, const Line& line, std::int64_t position) const {
    const double size = std::sqrt(state.sums[0] / static_cast<double>(length) + inside) + outside;
    out.store(offset(line, position, 2),
              x[offset(line, position, 0)] / size * weight[offset(line, position, 1)]);
  }
};

Target rms_norm(const std::string& name, bool eps_outside) {
  return in_f32("rms_norm/" + name, eps_outside ? due_to("logic") : sound,
                [eps_outside](const Call& call) {
                  const RmsNorm norm(call, eps_outside);
                  run_fold(call, norm, plan_fold(norm));
                });
}

/// Starts from FLT_MIN, the least positive normal number, where -FLT_MAX was meant.
struct ArgMaxFromFltMin : ArgMax {
  using ArgMax::ArgMax;

  static __device__ State identity() { return {FLT_MIN, 0}; }
};

const Target targets[] = {
    product("tf32", Dtype::f32, ProductSlip::tf32, "reduced_precision"),
    product("f16_accumulator", Dtype::f16, ProductSlip::half_sums, "narrow_accumulator"),
    product("dropped_tail", Dtype::f32, ProductSlip::whole_tiles_only, "tail"),
    in_f32("var/one_pass", due_to("cancellation"), fold_axis<OnePassVariance>),
    rms_norm("eps_inside", false),
    rms_norm("eps_outside", true),
    in_f32("argmax/positive_identity", due_to("logic"), fold_axis<ArgMaxFromFltMin>),
};

}  // namespace
}  // namespace ulpfuzz::kernels::arithmetic_slips
