// Dense tensors as Thrust sees them, and scans along any axis. On the cpu device this is
// Thrust's serial system.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scan.h>

#include "kernels/lines/monoids.cuh"

namespace ulpfuzz::kernels {

/// Calls `run` with the execution policy. Thrust's temporary storage is fenced workspace.
template <class Run>
void with_policy([[maybe_unused]] const Call& call, Run run) {
#ifdef __CUDACC__
  struct Workspace {
    using value_type = char;
    const Call& call;
    char* allocate(std::ptrdiff_t bytes) { return call.workspace<char>(bytes); }
    void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}
  } workspace{call};
  run(thrust::cuda::par_nosync(workspace).on(call.stream()));
#else
  run(thrust::device);
#endif
}

/// A tensor whose dtype is known only at run time. An algorithm of Thrust's takes seconds to
/// compile, so it is built once for each compute type and not for each dtype.
template <class C>
struct AnyTensor {
  void* data;
  Dtype dtype;

  explicit AnyTensor(const Tensor& tensor) : data(tensor.data()), dtype(tensor.dtype()) {}

  template <class Visit>
  ULPFUZZ_HOST_DEVICE void visit(Visit body) const {
    if constexpr (std::is_integral_v<C>) {
      with_integer_type(dtype, body);
    } else {
      with_float_type(dtype, body);
    }
  }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE C load(std::int64_t i) const {
    C value = 0;
    visit([&](auto zero) {
      using T = decltype(zero);
      value = static_cast<C>(static_cast<Compute<T>>(static_cast<const T*>(data)[i]));
    });
    return value;
  }

  ULPFUZZ_HOST_DEVICE void store(std::int64_t i, C value) const {
    visit([&](auto zero) {
      using T = decltype(zero);
      static_cast<T*>(data)[i] = static_cast<T>(value);
    });
  }
};

/// Thrust sees a tensor as its lines, laid end to end.
struct LineOrder {
  std::int64_t count;
  std::int64_t length;
  std::int64_t inner;

  explicit LineOrder(const Call& call)
      : count(call.input().size()),
        length(call.input().extent(call.axis())),
        inner(call.input().size(call.axis() + 1, call.input().rank())) {}

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t line(std::int64_t k) const {
    return length == count ? 0 : k / length;
  }

  [[nodiscard]] ULPFUZZ_HOST_DEVICE std::int64_t offset(std::int64_t k) const {
    if (inner == 1) {
      return k;
    }
    const std::int64_t number = line(k);
    return (number / inner * length + (k - number * length)) * inner + number % inner;
  }
};

/// A monoid that starts again with each line, which turns one long scan into many.
template <class Monoid>
struct Segmented {
  using Value = typename Monoid::Value;
  struct Term {
    std::int64_t line;
    typename Monoid::State state;
  };

  struct Read {
    AnyTensor<Value> x;
    LineOrder order;
    ULPFUZZ_HOST_DEVICE Term operator()(std::int64_t k) const {
      return {order.line(k), Monoid::lift(x.load(order.offset(k)))};
    }
  };

  struct Write {
    AnyTensor<Value> out;
    LineOrder order;
    ULPFUZZ_HOST_DEVICE void operator()(std::int64_t k, const Term& term) const {
      out.store(order.offset(k), Monoid::result(term.state));
    }
  };

  ULPFUZZ_HOST_DEVICE Term operator()(const Term& a, const Term& b) const {
    return a.line == b.line ? Term{b.line, Monoid::combine(a.state, b.state)} : b;
  }
};

template <class Function>
auto tabulated(Function function) {
  return thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), function);
}

template <class Monoid>
void thrust_scan(const Call& call) {
  using Scan = Segmented<Monoid>;
  using Any = AnyTensor<typename Monoid::Value>;
  const LineOrder order(call);
  const auto terms = tabulated(typename Scan::Read{Any(call.input()), order});
  const typename Scan::Write write{Any(call.output()), order};
  with_policy(call, [&](auto policy) {
    thrust::inclusive_scan(policy, terms, terms + order.count,
                           thrust::make_tabulate_output_iterator(write), Scan{});
  });
}

}  // namespace ulpfuzz::kernels
