// Scans of dense tensors near the speed of a copy. Sums are carried in f64, which a data-centre GPU
// hides behind its waits for memory.
#include <cmath>

#include "kernels/scan/scan_cached_line.cuh"
#include "kernels/scan/scan_tiles.cuh"

namespace ulpfuzz::kernels::scan {
namespace {

struct CumSum {
  using State = double;

  static __device__ State identity() { return 0; }
  static __device__ State lift(float term) { return term; }
  static __device__ State combine(State earlier, State later) { return earlier + later; }
  static __device__ float result(State state) { return static_cast<float>(state); }
  static __device__ Packed pack(State state) { return __double_as_longlong(state); }
  static __device__ State unpack(Packed packed) { return __longlong_as_double(packed); }

  /// A term passes through fewer than 256 additions in f64, which come to 2^-21 units. The one unit
  /// is for rounding to f32 on the way to a 16-bit output.
  static constexpr Budget budget = {.slack = 1.001, .growth = Growth::none, .deterministic = true};
};

/// The sum of exponentials, as exp(base) * sum. The base is always one of the terms so far, so a
/// first result is exact, and a high term later on cannot make the earlier ones underflow.
struct LogCumSumExp {
  struct State {
    float base;
    double sum;
  };

  static __device__ State identity() { return {-INFINITY, 0}; }
  static __device__ State lift(float term) { return {term, 1}; }

  /// The base moves only by more than 1, so that a slowly rising line is not rescaled at each step.
  /// Equal infinities are no distance apart, and a NaN on either side reaches the sum.
  static __device__ State combine(State earlier, State later) {
    const float rise = earlier.base == later.base ? 0 : later.base - earlier.base;
    const bool moves = rise > 1;
    const double factor = std::exp(moves ? -rise : rise);
    return {moves ? later.base : earlier.base,
            moves ? earlier.sum * factor + later.sum : earlier.sum + later.sum * factor};
  }

  static __device__ float result(State state) {
    return state.base + std::log(static_cast<float>(state.sum));
  }

  static __device__ Packed pack(State state) {
    return Packed{__float_as_uint(state.base)} << 32 |
           __float_as_uint(static_cast<float>(state.sum));
  }
  static __device__ State unpack(Packed packed) {
    return {__uint_as_float(packed >> 32), __uint_as_float(static_cast<unsigned>(packed))};
  }

  /// A relative error of the sum is an absolute one of the result, whose scale is at least 1 and at
  /// least ln(sum). That gives 5 units for a term's exp, 1 for rounding the sum to f32, 3 for its
  /// log and 1 for adding the base. The growth pays for packing and rescaling partial sums, which
  /// happens once for each doubling of their length, and for rounding a term's distance from the
  /// base, whose weighted mean is below ln(n).
  static constexpr Budget budget = {.slack = 10, .growth = Growth::log, .deterministic = true};
};

template <class Op, class T>
void run_scan(const Call& call) {
  const Tensor x = call.input();
  const int axis = call.axis();
  const Extents whole{x.size(0, axis), x.extent(axis), x.size(axis + 1, x.rank())};
  if (whole.size() == 0) {
    return;
  }
  if (whole.size() == whole.length && whole.length <= cached_line::longest &&
      holds_packs(x.data<T>()) && holds_packs(call.output().data<T>())) {
    cached_line::run<Op, T>(call);
  } else {
    run_tiles<Op, T>(call, whole);
  }
}

template <class Op>
Target tuned(const std::string& name) {
  return {{.name = name + "/tuned",
           .dtypes = {Dtype::f32, Dtype::f16, Dtype::bf16},
           .domain = {.offsets = true, .empty = true, .in_place = true},
           .budget = Op::budget},
          [](const Call& call) {
            if (call.dtype() == Dtype::f32) {
              run_scan<Op, float>(call);
            } else if (call.dtype() == Dtype::f16) {
              run_scan<Op, __half>(call);
            } else {
              run_scan<Op, __nv_bfloat16>(call);
            }
          }};
}

const Target tuned_scans_targets[] = {tuned<CumSum>("cumsum"), tuned<LogCumSumExp>("logcumsumexp")};

}  // namespace
}  // namespace ulpfuzz::kernels::scan
