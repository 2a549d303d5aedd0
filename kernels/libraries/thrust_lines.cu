// Sums and scans through Thrust.
#include <thrust/functional.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/reduce.h>
#include <thrust/version.h>

#include "kernels/libraries/thrust.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class Monoid>
struct Reduction {
  using State = typename Monoid::State;

  struct Key {
    LineOrder order;
    ULPFUZZ_HOST_DEVICE std::int64_t operator()(std::int64_t k) const { return order.line(k); }
  };

  struct Read {
    AnyTensor<typename Monoid::Value> x;
    LineOrder order;
    ULPFUZZ_HOST_DEVICE State operator()(std::int64_t k) const {
      return Monoid::lift(x.load(order.offset(k)));
    }
  };

  struct Write {
    AnyTensor<typename Monoid::Value> out;
    ULPFUZZ_HOST_DEVICE void operator()(std::int64_t line, const State& state) const {
      out.store(line, Monoid::result(state));
    }
  };

  ULPFUZZ_HOST_DEVICE State operator()(const State& a, const State& b) const {
    return Monoid::combine(a, b);
  }
};

template <class Monoid>
void thrust_reduce(const Call& call) {
  using Reduce = Reduction<Monoid>;
  using Any = AnyTensor<typename Monoid::Value>;
  const LineOrder order(call);
  const auto keys = tabulated(typename Reduce::Key{order});
  const auto terms = tabulated(typename Reduce::Read{Any(call.input()), order});
  const typename Reduce::Write write{Any(call.output())};
  with_policy(call, [&](auto policy) {
    thrust::reduce_by_key(policy, keys, keys + order.count, terms, thrust::make_discard_iterator(),
                          thrust::make_tabulate_output_iterator(write), std::equal_to<>(),
                          Reduce{});
  });
}

/// Calls `visit` with a zero of the type to accumulate in. The CPU system is serial, so that one
/// chain takes every term: there it is always f64.
template <class Visit>
void with_accumulator(const Call& call, Visit visit) {
  using Narrow = std::conditional_t<build_device == ULPFUZZ_DEVICE_CPU, double, float>;
  if (call.dtype() == Dtype::f64) {
    visit(double{});
  } else {
    visit(Narrow{});
  }
}

template <class Visit>
void with_sum(const Call& call, Visit visit) {
  if (is_integer(call.dtype())) {
    visit(Sum<std::int64_t>{});
  } else {
    with_accumulator(call, [&]<class C>(C) { visit(Sum<C>{}); });
  }
}

const std::vector<Mix> widening = {{Dtype::f16, {{"out", Dtype::f32}}},
                                   {Dtype::bf16, {{"out", Dtype::f32}}},
                                   {Dtype::i8, {{"out", Dtype::i64}}},
                                   {Dtype::u8, {{"out", Dtype::i32}}}};

const LibraryVersion version("Thrust " + std::to_string(THRUST_MAJOR_VERSION) + "." +
                             std::to_string(THRUST_MINOR_VERSION) + "." +
                             std::to_string(THRUST_SUBMINOR_VERSION));

// The monoids are those of the hand-written kernels, and so are the budgets. Bits may differ
// between runs, since the order in which a GPU scan merges its tiles depends on timing.
const Target thrust_lines_targets[] = {
    {{.name = "sum/thrust",
      .dtypes = every_dtype,
      .mixes = widening,
      .domain = {.offsets = true},
      .budget = sum_budget},
     [](const Call& call) { with_sum(call, [&]<class M>(M) { thrust_reduce<M>(call); }); }},
    {{.name = "cumsum/thrust",
      .dtypes = every_dtype,
      .mixes = widening,
      .domain = {.offsets = true, .empty = true},
      .budget = sum_budget},
     [](const Call& call) { with_sum(call, [&]<class M>(M) { thrust_scan<M>(call); }); }},
    {{.name = "logcumsumexp/thrust",
      .dtypes = float_dtypes,
      .domain = {.offsets = true, .empty = true},
      .budget = exponentials_budget},
     [](const Call& call) {
       with_accumulator(call, [&]<class C>(C) { thrust_scan<LogSumExp<C>>(call); });
     }},
};

}  // namespace
}  // namespace ulpfuzz::kernels
